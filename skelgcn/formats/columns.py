"""What each column of a table of keypoints holds."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from skelgcn.errors import InputError
from skelgcn.formats.keypoints import numbers_per_joint
from skelgcn.formats.text import Row, Table, clock_seconds, column_name
from skelgcn.skeleton.layout import Layout

X, Y, Z, SCORE = range(4)

_SCORES = (
    *("visibility", "visible", "vis", "v"),
    *("score", "s", "confidence", "conf", "c"),
    *("likelihood", "probability", "prob", "p"),
)
_AXES = {"x": X, "y": Y, "z": Z} | dict.fromkeys(_SCORES, SCORE)
_FILLER = re.compile(
    "poselandmark|landmarks?|keypoints?|joint|point|position|coordinate|coord|normali[sz]ed|norm|pixels?|image|world"
    "|pose|body|kpts?|kps?|lm|pos|px|pt"
)
_UNIT = re.compile(r"[(\[]\s*(px|pixels?|m|mm|cm)\s*[)\]]\s*$")
_SPELLINGS = {"left": ("left", "l"), "right": ("right", "r"), "centre": ("centre", "center")}
_LABEL = "label|class|action|activity|behaviou?r|pose|exercise|gesture"
# The first pattern of a role that matches a column wins.
_ROLES = {
    "frame": ("(frame|frm)s?(number|num|no|nr|idx|id|index|count)?",),
    "time": (
        "(frame|elapsed|relative|video)?(timestamp|time|t|datetime)?(in)?"
        "(seconds?|secs?|s|milliseconds|millis|msec|ms|us|ns)?",
    ),
    "rate": ("fps|framerate|framespersecond",),
    "track": (
        "(track|tracker|tracking|person|individual|animal|instance|body|player|pose)(id|idx|index|number)",
        "track|person|individual|animal|identity|id",
    ),
    "label": (f"({_LABEL})name", f"{_LABEL}|category|target", "(class|label|action)(no|id|idx|index)"),
    "recording": (
        "(video|vid|clip|sequence|seq|recording|take|trial|sample|file|image|img)(id|name|path|file|number)?",
    ),
    "performer": ("(subject|participant|performer)(id|name)?",),
}
_HOLISTIC_JOINTS = (75, 501, 543, 553)  # MediaPipe's pose, followed by the hands, the face or both.
_JOINT_ROLE = "(landmark|keypoint|joint|bodypart|node|point|marker|part|kp|lm)(name|id|idx|index|number|no)?"


class Slot(NamedTuple):
    joint: int | None
    """None in a long table, where each row names its own."""
    axis: int
    individual: str = ""


@dataclass
class Columns:
    first_row: int
    """Where the data starts, among the table's top rows."""
    headings: list[str]
    values: dict[Slot, int] = field(default_factory=dict)
    roles: dict[str, int] = field(default_factory=dict)
    named_axes: bool = True
    """If not, the axes are only the first, second, ... number of each joint."""
    world: bool = False
    """The headings say that these are world coordinates."""


def find_columns(table: Table, layout: Layout) -> Columns:
    """The header is the row that names the most coordinates, so titles above it do no harm."""
    found, faults = [], []
    for position, (headings, individuals) in enumerate(_headers(table.top)):
        try:
            if columns := _named(position + 1, headings, individuals, layout, table.top):
                found.append(columns)
        except InputError as fault:
            faults.append(InputError(f"line {table.top[position].line}: {fault}"))
    if found:
        return max(found, key=lambda columns: len(columns.values))
    if faults:
        raise faults[0]
    if columns := _flat(table, layout):
        return columns
    raise InputError(
        f"no header names the joints of layout {layout.name}, as {layout.joints[0]}_x, {layout.joints[0]}_y, ... or "
        f"x0, y0, ... would, and its rows are not 2 to 5 numbers for each of {len(layout)} joints. Check --layout."
    )


def find_joint(name: str, layout: Layout) -> int | None:
    key = column_name(name)
    return _joint_keys(layout, layout.aliases).get(key, _joint_keys(layout, layout.aliases).get(_FILLER.sub("", key)))


def joints_by_number(numbers: set[int], layout: Layout) -> dict[int, int]:
    """Numbers count from 0, unless they reach the number of joints."""
    if layout.estimated and len(layout) == 33 and len(numbers) in _HOLISTIC_JOINTS:
        return {number: joint for joint, number in enumerate(sorted(numbers)[:33])}
    first = int(min(numbers) > 0 and max(numbers) == len(layout))
    is_short = (
        numbers == set(range(min(numbers), max(numbers) + 1)) and min(numbers) < 2 and len(numbers) < len(layout) - 1
    )
    if max(numbers) - first >= len(layout) or is_short:
        raise InputError(
            f"its joints are numbered {min(numbers)} to {max(numbers)}, and layout {layout.name} has {len(layout)}. "
            "Pass another --layout, or name the joints."
        )
    return {number: number - first for number in numbers}


@cache
def _joint_keys(layout: Layout, aliases: tuple[tuple[str, str], ...]) -> dict[str, int]:
    """Each joint's words in any order, with 'left' as 'l' and so on. A joint's exact name comes first."""
    keys: dict[str, int] = {}
    names = [*zip(layout.joints, layout.joints, strict=True), *aliases]
    for name, joint in names:
        words = [_SPELLINGS.get(word, (word,)) for word in re.split(r"[\W_]+", name.casefold())]
        for order in permutations(words) if len(words) < 5 else [words]:
            keys |= {"".join(spelling): layout.index(joint) for spelling in product(*order)}
    return keys | {column_name(name): layout.index(joint) for name, joint in reversed(names)}


def _headers(top: list[Row]) -> Iterator[tuple[list[str], list[str]]]:
    """Each row as headings, with each column's individual. A row of bare axes is joined to the rows above it."""
    for position, (_, cells) in enumerate(top):
        nobody = [""] * len(cells)
        if position and [cell.lower() for cell in cells].count("x") > 1:
            joints = _filled(top[position - 1].cells, len(cells))
            above = top[position - 2].cells if position > 1 else [""]
            individuals = _filled(above, len(cells)) if column_name(above[0]) == "individuals" else nobody
            headings = [f"{joint} {axis}" if axis else joint for joint, axis in zip(joints, cells, strict=True)]
            yield ["frame" if heading == "bodyparts coords" else heading for heading in headings], individuals
        else:
            yield cells, nobody


def _filled(cells: list[str], count: int) -> list[str]:
    """A merged cell is saved as its text, then blanks."""
    filled = [""]
    for cell in [*cells, *[""] * count][:count]:
        filled.append(cell or filled[-1])
    return filled[1:]


def _coordinate(heading: str, layout: Layout) -> tuple[int | str, int] | None:
    """A joint, as its index or as its number in text, and an axis. The joint is '' for a bare axis."""
    name = column_name(_UNIT.sub("", heading))
    splits = [(name.removesuffix(word), axis) for word, axis in _AXES.items() if name.endswith(word)]
    splits += [(name.removeprefix(word), axis) for word, axis in _AXES.items() if name.startswith(word)]
    for rest, axis in splits:
        if (joint := find_joint(rest, layout)) is not None:
            return joint, axis
    bare = _FILLER.sub("", name)
    if found := re.fullmatch(rf"[jkp]?(\d*)({'|'.join(_AXES)})(\d*)", bare):
        return found[1] + found[3], _AXES[found[2]]
    return None


def _named(
    first_row: int, headings: list[str], individuals: list[str], layout: Layout, top: list[Row]
) -> Columns | None:
    if not any("x" in heading.lower() for heading in headings):
        return None
    parsed = {index: found for index, heading in enumerate(headings) if (found := _coordinate(heading, layout))}
    in_world = {index for index in parsed if "world" in headings[index].lower()}
    only_world = all(index in in_world for index, (_, axis) in parsed.items() if axis != SCORE)
    parsed = {index: found for index, found in parsed.items() if only_world or index not in in_world}
    wide = {index: found for index, found in parsed.items() if found[0] != ""}
    is_wide = any(axis == X for _, axis in wide.values())
    if not is_wide:
        parsed = {index: found for index, found in parsed.items() if found[0] == ""}
        if not {X, Y} <= {axis for _, axis in parsed.values()}:
            return None
    elif any(isinstance(joint, int) for joint, _ in wide.values()):  # Beside names, x1 and y1 are a box.
        parsed = {index: found for index, found in wide.items() if isinstance(found[0], int)}
    else:
        parsed = _numbered(wide, headings, layout)
    columns = Columns(first_row, headings, world=only_world)
    for index, (joint, axis) in parsed.items():
        slot = Slot(joint if isinstance(joint, int) else None, axis, individuals[index])
        if columns.values.setdefault(slot, index) != index and axis != SCORE:
            raise InputError(f"'{headings[columns.values[slot]]}' and '{headings[index]}' are the same. Remove one.")
    taken = set(parsed)
    if is_wide:
        _check_whole(columns, layout, taken)
    elif (joint_column := _joint_column(headings, top[first_row:], layout, taken)) is not None:
        columns.roles["joint"] = joint_column
    else:
        return None
    columns.roles |= _roles(headings, taken | set(columns.roles.values()))
    if {"frame", "time"} & columns.roles.keys() and top[first_row:]:  # A row of units has no digit.
        columns.first_row += not re.search(r"\d", "".join(top[first_row].cells))
    return columns


def _numbered(
    found: dict[int, tuple[int | str, int]], headings: list[str], layout: Layout
) -> dict[int, tuple[int | str, int]]:
    """Numbered columns as joints. Beside kp0_x, kp1_x and so on, x1 and x2 are a box."""
    forms = {index: re.sub(r"\d+", "#", headings[index]) for index in found}
    counts = Counter(forms.values())
    kept = {index: found[index] for index, form in forms.items() if counts[form] > 2} or found
    joints = joints_by_number({int(number) for number, _ in kept.values()}, layout)
    return {index: (joints[int(number)], axis) for index, (number, axis) in kept.items() if int(number) in joints}


def _check_whole(columns: Columns, layout: Layout, taken: set[int]) -> None:
    """Joints may be left out, but not half of one, and the table must not be mostly of other joints."""
    axes = {slot.axis for slot in columns.values} - {SCORE} | {X, Y}
    for slot, axis in product(columns.values, sorted(axes)):
        if slot._replace(axis=axis) not in columns.values:
            joint, heading = layout.joints[slot.joint or 0], columns.headings[columns.values[slot]]
            raise InputError(f"it needs more columns, such as {joint}_{'xyz'[axis]}, beside '{heading}'")
    matched = {slot.joint for slot in columns.values}
    others = [h for index, h in enumerate(columns.headings) if index not in taken and re.fullmatch(r"\D+([\W_]x|X)", h)]
    if len(matched) < len(layout) and len(others) > len(matched):
        raise InputError(
            f"layout {layout.name} has none of {len(others)} joints such as '{others[0]}'. Check --layout."
        )


def _joint_column(headings: list[str], rows: list[Row], layout: Layout, taken: set[int]) -> int | None:
    """In a long table, the column that names each row's joint, or else numbers it."""
    free = [index for index in range(len(headings)) if index not in taken]
    for index in free:
        cells = [row.cells[index] for row in rows if index < len(row.cells)]
        if 2 * sum(find_joint(cell, layout) is not None for cell in cells) > len(cells):
            return index
    patterns = (_JOINT_ROLE, "id|index|idx")
    return next((i for pattern in patterns for i in free if re.fullmatch(pattern, column_name(headings[i]))), None)


def _roles(headings: list[str], taken: set[int]) -> dict[str, int]:
    names = {index: column_name(heading) for index, heading in enumerate(headings) if index not in taken}
    roles: dict[str, int] = {}
    for role, patterns in _ROLES.items():
        matches = (i for pattern in patterns for i, name in names.items() if name and re.fullmatch(pattern, name))
        if (index := next((index for index in matches if index not in roles.values()), None)) is not None:
            roles[role] = index
    return roles


def _flat(table: Table, layout: Layout) -> Columns | None:
    """Columns that are only numbered, as pandas leaves them, or that have no header at all."""
    for position, (line, cells) in enumerate(table.top):
        numbered = [
            index for index, cell in enumerate(cells) if re.fullmatch(r"(col|column|f|feature|v)?_?\d+", cell, re.I)
        ]
        numbers = [int(re.sub(r"\D", "", cells[index])) for index in numbered]
        if len(numbers) > 3 and numbers[0] < 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
            columns = Columns(position + 1, cells, roles=_roles(cells, set(numbered)), named_axes=False)
        else:
            numbered = [index for index, cell in enumerate(cells) if _is_number(table, cell, line)]
            words = sorted(set(range(len(cells))) - set(numbered))
            if len(words) > 2:
                continue
            columns = Columns(position, [f"column {index + 1}" for index in range(len(cells))], named_axes=False)
            columns.roles = {_role_of_text(cells[index]): index for index in words}
            if not numbers_per_joint(len(numbered), layout):
                spare = _spare_column(table, position, numbered)
                numbered = [index for index in numbered if index not in spare.values()]
                columns.roles = spare | columns.roles
        if count := numbers_per_joint(len(numbered), layout):
            slots = product(range(len(layout)), range(count))
            columns.values = {Slot(*slot): index for slot, index in zip(slots, numbered, strict=False) if slot[1] < 4}
            return columns
    return None


def _role_of_text(cell: str) -> str:
    return "time" if clock_seconds(cell) is not None else "recording" if re.search(r"\.\w{3,4}$", cell) else "label"


def _spare_column(table: Table, position: int, numbered: list[int]) -> dict[str, int]:
    """Beside the joints' numbers: first a frame or a time, which rises, or at either end a class, which is whole."""
    rows = [row for row in table.top[position:] if len(row.cells) == len(table.top[position].cells)]
    whole = []
    for index in numbered[:1] + numbered[-1:] if len(rows) > 2 else ():
        if all(_is_number(table, row.cells[index], row.line) for row in rows):
            values = np.array([table.number(row.cells[index], row.line) for row in rows])
            if index == numbered[0] and (np.diff(values) > 0).all():
                return {"frame" if np.median(np.diff(values)) == 1 else "time": index}
            whole += [index] if (values % 1 == 0).all() else []
    return {"label": whole[0]} if len(whole) == 1 else {}


def _is_number(table: Table, cell: str, line: int) -> bool:
    try:
        table.number(cell, line)
    except InputError:
        return False
    return True
