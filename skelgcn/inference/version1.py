"""Checkpoints of format 1, which left much to be inferred. It is inferred here, once."""

from typing import Any

from torch import Tensor

from skelgcn.errors import InputError
from skelgcn.formats.benchmarks import BENCHMARKS


def upgrade_spec(old: dict[str, Any], tensors: dict[str, Tensor]) -> dict[str, Any]:
    # The format had no checksum, but no training leaves a whole layer's variances or scales at zero.
    if any(not tensor.any() for key, tensor in tensors.items() if key.endswith(("running_var", "norm.weight"))):
        raise InputError("it is damaged: some of its layers are all zeros. Restore it from a copy.")
    provenance, preprocessing, classes = dict(old["provenance"]), old["preprocessing"], old["classes"]
    checksums, dataset = provenance.pop("trained_on"), provenance["dataset"]
    # By the classes, because the dataset's name says nothing of what the weights can tell apart.
    benchmark = next((own for own in BENCHMARKS.values() if own.classes[: len(classes)] == classes), None)
    knows_pairs = benchmark is not None and bool(benchmark.pair_labels)
    everything = range(len(classes) * (preprocessing["people"] > 1))
    has_no_rest = benchmark is not None and benchmark.clip_name is not None  # Recorded ones have no class for it.
    return {
        **{key: old[key] for key in ("model", "options", "layout", "streams", "classes")},
        "space": "world" if old["layout"]["dimensions"] == 3 else "shares",
        "preprocessing": preprocessing | {"lenient": preprocessing["normalisation"] == "portable"},
        "pair_classes": benchmark.pair_labels if benchmark and knows_pairs else everything,
        "decoder": {"still_range": 0.25 * has_no_rest},
        "exposure": {"checksums": checksums} if checksums else {"splits": [(dataset, provenance["split"])]},
        "provenance": provenance,
    }
