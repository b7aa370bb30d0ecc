"""A whole evaluation: from names of checkpoints and data to figures and a report."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import reduce
from operator import or_
from pathlib import Path

from skelgcn.console import log
from skelgcn.data.prepare import open_store
from skelgcn.data.splits import get_split
from skelgcn.data.store import MANIFEST
from skelgcn.devices import choose_hardware, process_group, rank
from skelgcn.errors import InputError
from skelgcn.evaluation.evaluate import evaluate
from skelgcn.evaluation.metrics import Evaluation
from skelgcn.evaluation.report import REPORT_FILES, write_report
from skelgcn.evaluation.score_files import score_writer
from skelgcn.files import PathLike, as_list
from skelgcn.formats.options import ReadOptions
from skelgcn.inference.catalogue import checkpoint_file, load_checkpoint
from skelgcn.inference.checkpoint import Ensemble
from skelgcn.models.registry import Model
from skelgcn.outputs import claim, protect_inputs
from skelgcn.runtime import Runtime


def evaluate_checkpoints(
    checkpoints: PathLike | Sequence[PathLike],
    data: PathLike | Sequence[PathLike],
    split: str | None = None,
    *,
    samples: int | None = None,
    weights: list[float] | None = None,
    report: PathLike | None = None,
    scores: PathLike | None = None,
    overwrite: bool = False,
    model: Model | None = None,
    options: ReadOptions | None = None,
    runtime: Runtime | None = None,
) -> Evaluation:
    """Evaluate as `skelgcn eval` does. Several checkpoints are fused."""
    if samples is not None and samples < 1:
        raise InputError("--samples must be at least 1.")
    runtime, options = runtime or Runtime(), options or ReadOptions()
    write_scores = score_writer(Path(scores)) if scores is not None else None
    outputs = [] if report is None else [Path(report, name) for name in REPORT_FILES]
    outputs += [] if scores is None else [Path(scores)]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError(f"The report has a {scores} of its own. Choose another name for --scores.")
    checkpoints, data = as_list(checkpoints), as_list(data)
    inputs = [*map(checkpoint_file, checkpoints), *data, options.labels, options.exclude, options.layout]
    with ExitStack() as stack:
        stack.enter_context(process_group(runtime))
        for path in outputs if not rank() else ():
            stack.enter_context(claim(path, overwrite, inputs))
        ensemble = Ensemble([load_checkpoint(name, model) for name in checkpoints], weights)
        specs = [member.spec for member in ensemble.checkpoints]
        store = stack.enter_context(open_store(data, options))
        protect_inputs(outputs, (Path(folder, name) for folder in data for name in (MANIFEST, *store.names)))
        overlap = reduce(or_, (spec.exposure for spec in specs)).overlap(store)
        chosen = (
            overlap.stated(get_split(store, split))
            if split
            else overlap.default_split({spec.provenance.split for spec in specs})
        )
        passes = sum((samples or spec.preprocessing.samples) * len(spec.streams) for spec in specs)
        hardware = choose_hardware(runtime, clips=passes * len(chosen.test))
        evaluation = evaluate(ensemble, store, chosen, hardware, samples, keep_scores=bool(outputs))
        if report is not None and not rank():
            log.info("Wrote %s", write_report(Path(report), evaluation, store, specs))
        if write_scores and not rank():
            write_scores(evaluation)
    return evaluation
