"""The one exception that stands for a user's mistake."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, option or array cannot be used. The message names it and says why."""


def unknown(kind: str, value: object, valid: Iterable[object]) -> InputError:
    return InputError(f"Unknown {kind} '{value}'. Choose from: {', '.join(map(str, valid))}.")


@contextmanager
def blame(
    name: object, expected: str = "readable", remedy: str = "Check that it is whole and of that kind."
) -> Iterator[None]:
    """Report whatever goes wrong while parsing a file as a fault of that file."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(name)):
            raise
        raise type(error)(f"{name}: {error}") from None
    except Exception as error:  # Decoders of damaged files raise nearly every type there is.
        if isinstance(error, OSError) and error.strerror and error.filename:
            raise InputError(describe_system_error(error)) from error
        raise InputError(f"{name}: not {expected}{_whereabouts(error)}. {remedy}") from error


def describe_system_error(error: OSError) -> str:
    if not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


def _whereabouts(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f" (it has no '{error.args[0]}')"
    if isinstance(error, json.JSONDecodeError):
        return f" (its JSON breaks at line {error.lineno}, column {error.colno})"
    mark = getattr(error, "problem_mark", None)  # YAML's.
    return f" (see line {mark.line + 1})" if mark else ""


def plain_complaint(message: str) -> str:
    """What jsonargparse says of a bad flag or setting, without Python's own words for types."""
    key = re.search(r"""(?:Parser key|[Oo]ption|[Kk]ey) ["']([\w.]+)["']""", message)
    if not key or not re.search("Expected|Does not validate", message):
        return message.splitlines()[0]
    choices = re.search(r"Literal\[(.*?)\]", message)
    kinds = {"<class 'int'>": "a whole number", "<class 'float'>": "a number", "<class 'bool'>": "true or false"}
    wanted = next((words for kind, words in kinds.items() if kind in message), "another kind of value")
    value = re.search(r"(?:Got|Given) value: (.*)", message)
    wanted = f"one of {choices[1].replace(chr(39), '')}" if choices else wanted
    return f"'{key[1]}' needs {wanted}{f', not {value[1][:40]}' if value else ''}."
