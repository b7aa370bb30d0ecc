"""A network's options are the keyword arguments of its class. These types give their limits."""

import inspect
import math
from typing import Annotated, Any, Literal, get_args, get_origin

from skelgcn.errors import InputError, unknown

Width = Annotated[int, 8, math.inf]
Count = Annotated[int, 1, math.inf]
Share = Annotated[float, 0, 1]

_FIXED_ARGUMENTS = 4  # The layout, and the numbers of classes, channels and people.


def accepted_options(kind: type) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(kind).parameters.items())[_FIXED_ARGUMENTS:])


def checked_options(model: str, kind: type, options: dict[str, Any]) -> dict[str, Any]:
    """An option that is None takes the network's default."""
    accepted = accepted_options(kind)
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in accepted.values())
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name in accepted:
            _check(f"network.{name}", value, accepted[name].annotation)
        elif not takes_any:
            raise InputError(f"{model} has no option '{name}'. It has: {', '.join(accepted) or 'none'}.")
    try:
        inspect.signature(kind).bind(*range(_FIXED_ARGUMENTS), **given)
    except TypeError:
        raise InputError(
            f"{model} cannot be built as {kind.__name__}(layout, classes, channels, people). Give it those four "
            "arguments first, and give each further one a default or a value as --network.NAME."
        ) from None
    return given


def _check(name: str, value: Any, annotation: Any) -> None:
    if get_origin(annotation) is Literal and value not in get_args(annotation):
        raise unknown(name, value, get_args(annotation))
    if annotation is bool and not isinstance(value, bool):
        raise InputError(f"{name} must be true or false.")
    if get_origin(annotation) is Annotated and annotation.__metadata__[1:] in ((math.inf,), (1,)):
        kind, least, limit = get_args(annotation)
        if isinstance(value, bool) or not isinstance(value, int | kind) or not least <= value < limit:
            raise InputError(
                f"{name} must be {f'a whole number, at least {least}' if kind is int else 'from 0 to below 1'}."
            )
