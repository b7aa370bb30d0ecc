"""Several models over seeds and folds, as one table."""

import hashlib
import re
import statistics
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import orjson

from skelgcn.config_files import Settings, merge
from skelgcn.console import log
from skelgcn.data.prepare import open_store
from skelgcn.data.splits import get_split
from skelgcn.errors import InputError
from skelgcn.files import PathLike
from skelgcn.formats.options import ReadOptions
from skelgcn.outputs import atomic, claim, write_csv
from skelgcn.training.config import make_config
from skelgcn.training.run import train
from skelgcn.training.settings import choose_settings

_RUNS = "compared-runs"


@dataclass(frozen=True)
class Trial:
    seed: int
    split: str
    clips: int
    top1: float
    minutes: float
    caveat: str | None
    checkpoint: str


@dataclass(frozen=True)
class Row:
    model: str
    runs: int
    mean: float
    deviation: float | None
    """The sample standard deviation over the runs."""
    top1_by_seed: list[float]
    """Each is the mean of that seed's folds."""
    parameters: int
    minutes: float
    """Of training, for one run."""
    caveats: list[str]
    trials: list[Trial]


def compare(
    models: Mapping[str, Settings], out: PathLike, seeds: int = 3, folds: int | str | None = None, **shared: Any
) -> list[Row]:
    """Each model is a name, and its own settings of `train`, with any recipe as `config`.

    `folds` is a number, or 'person' to leave each one out in turn. With a `split`, they divide its training side.
    Runs in `out` are reused or resumed.
    """
    if seeds < 1 or not models:
        raise InputError("A comparison needs at least one model and one seed.")
    out = Path(out)
    with ExitStack() as stack:
        tables = [out / f"comparison.{suffix}" for suffix in ("md", "csv", "json")]
        for table in tables:
            if table.exists() and not (out / _RUNS).is_dir():
                raise InputError(f"{table} already exists, and is no comparison's. Choose another --out.")
            stack.enter_context(claim(table, overwrite=True, inputs=[shared.get("labels")]))
        splits = [] if folds is None else _folds(str(folds), shared)
        rows = [
            _row(name, merge(shared, own), out / _RUNS / _folder_name(name), seeds, splits)
            for name, own in models.items()
        ]
        _write(rows, *tables)
    return rows


def _folds(folds: str, shared: Settings) -> list[str]:
    outer = shared.get("split")
    if folds.lower() == "person":
        config = make_config(choose_settings(None, shared).settings)
        with open_store(config.data, config.part(ReadOptions)) as store:
            people = sorted({store.performers[index] for index in get_split(store, outer or "all").train})
        if len(people) < 2 or not all(people):
            raise InputError("--folds person needs to know who performs each recording, and at least two people.")
        if not outer:
            return [f"person:{name}" for name in people]
        folds = str(len(people))
    if not folds.isdecimal() or int(folds) < 2:
        raise InputError(f"--folds is 'person' or a number from 2, not '{folds}'.")
    return [f"fold:{number}/{folds}{f':{outer}' if outer else ''}" for number in range(1, int(folds) + 1)]


def _folder_name(name: str) -> str:
    """Safe on any file system, and different for different names."""
    return "-".join([*re.findall(r"[a-z0-9]+", name.lower())[:8], hashlib.sha256(name.encode()).hexdigest()[:6]])


def _row(name: str, settings: Settings, folder: Path, seeds: int, splits: list[str]) -> Row:
    trials, config, first_seed = [], settings.pop("config", None), settings.pop("seed", 0)
    for seed in range(first_seed, first_seed + seeds):
        for fold in [{"split": split} for split in splits] or [{}]:
            place = folder / "-".join([*map(_folder_name, fold.values()), f"seed-{seed}"])
            log.info("Comparing %s", ", ".join([name, *fold.values(), f"seed {seed}"]))
            run = train(config, **settings | fold | {"seed": seed, "out": place, "resume": True})
            if run.evaluation is None:
                raise InputError(f"{name}: this split has no test clips, so there is nothing to compare.")
            score, minutes = run.evaluation.summary(), sum(epoch["seconds"] for epoch in run.history) / 60
            figures = (score["split"], score["clips"], score["top1"], minutes, score["caveat"])
            trials.append(Trial(seed, *figures, str(run.checkpoint)))
    scores = [trial.top1 for trial in trials]
    return Row(
        model=name,
        runs=len(trials),
        mean=statistics.fmean(scores),
        deviation=statistics.stdev(scores) if len(trials) > 1 else None,
        top1_by_seed=[statistics.fmean(t.top1 for t in own) for _, own in groupby(trials, lambda trial: trial.seed)],
        parameters=run.parameters,
        minutes=statistics.fmean(trial.minutes for trial in trials),
        caveats=list(dict.fromkeys(trial.caveat for trial in trials if trial.caveat)),
        trials=trials,
    )


def _cells(rows: list[Row]) -> list[list[str]]:
    cells = [["Model", "Runs", "Top-1, %", "Deviation", "By seed", "Parameters", "Minutes a run", "Caveats"]]
    for row in rows:
        deviation = "" if row.deviation is None else f"{100 * row.deviation:.2f}"
        by_seed = ", ".join(f"{100 * top1:.2f}" for top1 in row.top1_by_seed)
        scores = [str(row.runs), f"{100 * row.mean:.2f}", deviation, by_seed]
        cells.append([row.model, *scores, str(row.parameters), f"{row.minutes:.1f}", "; ".join(row.caveats)])
    return cells


def as_markdown(rows: list[Row]) -> str:
    header, *body = ([re.sub(r"([\\|<*_`\[])", r"\\\1", cell) for cell in line] for line in _cells(rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *body))


def _write(rows: list[Row], markdown: Path, table: Path, document: Path) -> None:
    with atomic(markdown) as scratch:
        scratch.write_text(as_markdown(rows) + "\n", "utf-8")
    with atomic(table) as scratch:
        write_csv(scratch, _cells(rows))
    with atomic(document) as scratch:
        scratch.write_bytes(orjson.dumps(list(map(asdict, rows)), option=orjson.OPT_INDENT_2))
