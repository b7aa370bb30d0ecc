from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, chosen_recognizer, emit, options
from skelgcn.console import log
from skelgcn.errors import InputError
from skelgcn.formats.options import ReadOptions
from skelgcn.outputs import atomic, claim, write_csv

if TYPE_CHECKING:
    from skelgcn.inference.answers import Prediction


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s INPUT [--checkpoint CKPT] [--people N] [options]"
    parser.add_argument("input", help="A video, a skeleton file, saved landmarks, or a folder of them.")
    parser.add_checkpoint()
    parser.add_argument("--segments", metavar="FILE.csv", help="Write the segments as a table that --labels reads.")
    parser.add_argument("--overwrite", action="store_true", help="Replace --segments.")
    parser.add_options(ReadOptions, "Reading files", skip=("labels", "exclude", "folders"))


def run(arguments: Namespace) -> None:
    from skelgcn.inference.catalogue import checkpoint_file

    inputs = [arguments.input, checkpoint_file(arguments.checkpoint), arguments.get("layout")]
    with claim(Path(arguments.segments), arguments.overwrite, inputs) if arguments.segments else nullcontext() as table:
        results = list(chosen_recognizer(arguments).predict_all(arguments.input, options(ReadOptions, arguments)))
        errors = [result for _, result in results if isinstance(result, InputError)]
        predictions = [(name, result) for name, result in results if not isinstance(result, InputError)]
        if not predictions:
            raise errors[0] if errors else InputError(f"{arguments.input} holds no clip.")
        if table:
            _write_segments(table, predictions)
    path = Path(arguments.input)
    # OpenPose writes one clip as a folder.
    is_folder = path.suffix.lower() == ".zip" or (path.is_dir() and not any(path.glob("*_keypoints.json")))
    if len(results) == 1 and not is_folder:
        emit(arguments, predictions[0][1].to_dict(), _describe(predictions[0][1]))
        return
    for error in errors:
        log.warning("Skipped %s", error)
    documents = [
        {"name": name, **({"error": str(result)} if isinstance(result, InputError) else result.to_dict())}
        for name, result in results
    ]
    lines = (f"{d['name']}: {d.get('label', 'unreadable')}{_times(d.get('repetitions', 0))}" for d in documents)
    emit(arguments, documents, "\n".join(lines))


def _write_segments(path: Path, predictions: list[tuple[str, "Prediction"]]) -> None:
    rows = [
        (name, s.person, s.start, s.end, s.label, round(s.score, 3), s.repetitions)
        for name, prediction in predictions
        for s in prediction.segments
    ]
    with atomic(path) as scratch:
        write_csv(scratch, [("file", "track", "start", "end", "label", "score", "repetitions"), *rows])


def _times(repetitions: object) -> str:
    return "" if repetitions in (0, 1) else f", {repetitions} repetitions"


def _describe(prediction: "Prediction") -> str:
    top = [f"  {candidate.score:6.1%}  {candidate.label}" for candidate in prediction.top]
    segments = [
        f"  {s.start:6.1f} to {s.end:5.1f} s  person {s.person}  {s.label} ({s.score:.0%}){_times(s.repetitions)}"
        for s in prediction.segments
    ]
    count = [f"Repetitions: {prediction.repetitions}"] if _times(prediction.repetitions) else []
    return "\n".join([prediction.label, *top, *count, *(["Segments:", *segments] if segments else [])])
