"""What was found in the data, in a few lines, before anything long starts."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from skelgcn.console import log
from skelgcn.data.splits import Split
from skelgcn.data.store import Store

_NAMED = 12


def _counted(names: Iterable[str]) -> str:
    counts = sorted(Counter(names).items())
    more = f" and {len(counts) - _NAMED} more" if len(counts) > _NAMED else ""
    return ", ".join(f"{name} ({count})" for name, count in counts[:_NAMED]) + more


def announce(store: Store, split: Split) -> None:
    log.info(
        "Classes%s: %s", " of the time ranges" * store.has_ranges, _counted(store.classes[i] for i in store.labels)
    )
    log.info("People: %s", _counted(filter(None, store.performers)) or "not known")
    sides = {"train": split.train, "validation": split.validation, "test": split.test}
    counts = ", ".join(f"{len(own)} {side}" for side, own in sides.items() if len(own) or side != "validation")
    log.info("Split %s: %s", split.name, "; ".join([counts, *split.notes]))
    trained, tested = (store.labels[store.spans_of(side)] for side in (split.train, split.test))
    if len(trained) and len(untrained := np.setdiff1d(tested, trained)):
        names = [store.classes[label] for label in untrained]
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        log.warning(
            "No training clip has the class %s%s, so the model cannot learn it.", ", ".join(names[:_NAMED]), more
        )
