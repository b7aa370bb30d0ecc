import shlex
from dataclasses import asdict
from typing import Any

from jsonargparse import Namespace

from skelgcn.cli.parsing import Parser, emit
from skelgcn.errors import InputError
from skelgcn.plugins import MODELS
from skelgcn.training.config import TrainConfig

_OWN = ("models", "seeds", "folds", "out", "json")
_SET_BY_COMPARE = ("out", "resume", "overwrite")


def add_arguments(parser: Parser) -> None:
    parser.usage = "%(prog)s --models M... --data D --out DIR [--seeds N] [--folds person|K] [options of train]"
    parser.epilog = "Run the same command again to go on where it stopped."
    about = "Models, FILE.py:Class or configs. In quotes, one may have flags of its own: 'stgcn --network.depth 6'."
    parser.add_argument("--models", nargs="+", required=True, metavar="M", help=about)
    parser.add_argument("--out", required=True, help="A folder for the runs, and for comparison.md, .csv and .json.")
    parser.add_argument("--seeds", type=int, default=3, help="Runs of each model on each fold.")
    parser.add_argument("--folds", metavar="person|K", help="Leave out each person, or each of K parts, in turn.")
    parser.add_options(TrainConfig, "For every run", skip=_SET_BY_COMPARE)


def run(arguments: Namespace) -> None:
    from skelgcn.training.comparison import as_markdown, compare

    shared = {key: value for key, value in arguments.as_dict().items() if key not in _OWN}
    models = {words: _settings(words) for words in arguments.models}
    rows = compare(models, arguments.out, arguments.seeds, arguments.folds, **shared)
    emit(arguments, list(map(asdict, rows)), as_markdown(rows))


def _settings(candidate: str) -> dict[str, Any]:
    try:
        name, *flags = shlex.split(candidate.replace("\\", "\\\\"))  # A backslash is part of a Windows path.
    except ValueError:
        raise InputError(f"'{candidate}' is empty, or has an unclosed quote.") from None
    parser = Parser(prog="skelgcn compare")
    parser.add_options(TrainConfig, "The run", skip=_SET_BY_COMPARE)
    is_model = name.lower() in MODELS.names or (":" in name and name.rpartition(":")[2].isidentifier())
    return {"model" if is_model else "config": name} | parser.parse_flags(flags).as_dict()
