"""Flags from dataclasses, and results to standard output."""

import json
import re
from contextlib import suppress
from dataclasses import MISSING, Field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeVar, get_args, get_origin

from jsonargparse import SUPPRESS, ArgumentParser, DefaultHelpFormatter, Namespace

from skelgcn.errors import InputError, plain_complaint

if TYPE_CHECKING:
    from skelgcn.inference.recognizer import Recognizer

T = TypeVar("T")

MODEL_HELP = "For a checkpoint of your own network: its code, as FILE.py:Class."


class _PlainHelp(DefaultHelpFormatter):
    """Without Python's names for types, and for no value."""

    def _get_help_string(self, action: Any) -> str:
        has_default = action.default not in (None, SUPPRESS) and action.default is not False
        return f"{action.help} [{action.default}]" if has_default else action.help or ""


class Parser(ArgumentParser):
    def __init__(self, with_help: bool = False, **settings: Any) -> None:
        """Reading the flags' descriptions from the source takes time, so it is done only `with_help`."""
        super().__init__(formatter_class=_PlainHelp, **settings)
        self._with_help = with_help
        self._open_sections: list[str] = []

    def parse_flags(self, words: list[str]) -> Namespace:
        """An open section takes any name, as in `--network.width 32`, and whatever uses it checks the names."""
        sections: dict[str, dict[str, Any]] = {}
        rest, remaining = [], list(words)
        while remaining:
            word = remaining.pop(0)
            flag = re.fullmatch(r"--(\w+)\.([^=]+)(?:=(.*))?", word)
            if not flag or flag[1] not in self._open_sections:
                rest.append(word)
                continue
            value = flag[3] or (remaining.pop(0) if remaining and not remaining[0].startswith("--") else "true")
            sections.setdefault(flag[1], {})[flag[2].replace("-", "_")] = _literal(value)
        arguments = self.parse_args(rest)
        for name, values in sections.items():
            arguments[name] = (arguments.get(name) or {}) | values
        return arguments

    def add_options(self, kind: type, title: str, skip: tuple[str, ...] = ()) -> None:
        self._add_fields(kind, self.add_argument_group(title), skip)

    def add_checkpoint(self) -> None:
        about = "A file, a run's folder, default, shiftgcn-ntu60 or shiftgcn-ntu120."
        self.add_argument("--checkpoint", default="default", help=about)
        self.add_decoding()
        self.add_argument("--model", help=MODEL_HELP)
        self.add_argument("--device", default="cpu", help="cpu, cuda or mps.")

    def add_decoding(self) -> None:
        self.add_argument("--only", nargs="+", metavar="CLASS", help="Name no other actions than these.")
        self.add_argument("--threshold", type=float, help="The score that names an action. Lower misses fewer.")

    def add_source(self) -> None:
        self.add_argument("--source", default="0", help="A camera's number, a video file or a stream's URL.")
        self.add_argument("--no-window", "--no_window", dest="no_window", action="store_true", help="Show nothing.")

    def _add_fields(self, kind: type, group: Any, skip: tuple[str, ...], prefix: str = "") -> None:
        """Unlike jsonargparse's own, these flags take lists as words, and `--resume` needs no value."""
        described = _descriptions(kind) if self._with_help else {}
        own = vars(kind).get("__annotations__", {})
        for field in sorted((f for f in fields(kind) if f.name not in skip), key=lambda f: f.name not in own):
            name, about, annotation = prefix + field.name, described.get(field.name, ""), field.type
            if isinstance(annotation, type) and is_dataclass(annotation):
                self._add_fields(annotation, self.add_argument_group(about or name), skip, f"{name}.")
                continue
            if get_origin(annotation) is dict and not prefix:
                self._open_sections.append(name)
            spellings = dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"])
            if field.default is not MISSING and field.default is not None:
                about += f" [{field.default}]"
            group.add_argument(*spellings, **_shape(field), default=SUPPRESS, help=about.replace("%", "%%"))

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise InputError(f"{plain_complaint(message)}\nSee `{self.prog} --help`.")


def _shape(field: Field[Any]) -> dict[str, Any]:
    kind = field.type
    given = get_args(kind)[0] if type(None) in get_args(kind) else kind
    if given is bool:
        return {"type": kind, "nargs": "?", "const": True, "metavar": "BOOL"}
    if get_origin(given) in (list, tuple):
        return {"type": get_args(given)[0], "nargs": "+", "metavar": field.name.upper()}
    is_choice = get_origin(given) is Literal
    return {"type": kind, "metavar": "|".join(get_args(given)) if is_choice else field.name.upper()}


def _literal(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text.lower())
    with suppress(ValueError):
        return float(text)
    return text


def _descriptions(kind: type) -> dict[str, str]:
    from docstring_parser import parse_from_object

    documented = (parse_from_object(base) for base in kind.__mro__[:-1])
    return {field.arg_name: field.description or "" for text in documented for field in text.params}


def options(kind: type[T], arguments: Namespace) -> T:
    return kind(**{field.name: arguments[field.name] for field in fields(kind) if field.name in arguments})  # type: ignore[arg-type]


def chosen_recognizer(arguments: Namespace) -> "Recognizer":
    """From the flags of `add_checkpoint`."""
    from skelgcn.inference.recognizer import load

    only = arguments.only or ()
    return load(arguments.checkpoint, arguments.device, model=arguments.model, only=only, threshold=arguments.threshold)


def emit(arguments: Namespace, document: Any, text: str) -> None:
    print(json.dumps(document, indent=2, allow_nan=False) if arguments.json else text)
