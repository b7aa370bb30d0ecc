"""A table of labels: for whole files, or for ranges of time in them."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skelgcn.console import log
from skelgcn.data.folders import side_named
from skelgcn.data.names import NameIndex
from skelgcn.errors import InputError, blame, unknown
from skelgcn.formats.benchmarks import numbered_classes
from skelgcn.formats.listing import Side
from skelgcn.formats.text import Row, Table, clock_seconds, column_name, name_key, tidy
from skelgcn.outputs import as_written

_UNIT = "(time|timestamp)?(in)?(s|secs?|seconds|ssmsec|hhmmss(ms)?|ms|msec|milliseconds|frames?(index|idx|number|no)?)?"
_BEGINS, _ENDS = "(start|begin|from|onset|first)", "(end|stop|to|offset|until|last)"
# The first pattern of a role that matches a column wins.
_COLUMNS = {
    "file": ("(media)?file(name|path)?|path|clip|video(file|name|id|path)?|recording", "name|observationid"),
    "label": (
        "label|class|action|behaviou?r|activity|annotation|exercise|gesture",
        "(class|label|action)name|category",
    ),
    "person": ("person|subject|participant|performer|(person|subject)id",),
    "track": ("track(id)?|identity",),
    "split": ("split|side|subset|set",),
    "start": (_BEGINS + _UNIT, "(frame|time|t)" + _BEGINS),
    "end": (_ENDS + _UNIT, "(frame|time|t)" + _ENDS),
    "duration": ("(duration|length)" + _UNIT,),
    "moment": ("time(s|stamp)?",),
    "status": ("status|behaviou?rtype",),
}
_NOBODY = ("no focal subject",)


class Time(NamedTuple):
    value: float
    in_frames: bool


class Label(NamedTuple):
    """One row."""

    line: int
    name: str
    person: str = ""
    track: str = ""
    side: Side | None = None
    start: Time | None = None
    end: Time | None = None


class LabelTable(NamedTuple):
    by_clip: list[list[Label]]
    classes: list[str] | None
    """In order, if they are numbered."""


class _Header(NamedTuple):
    first_row: int
    headings: list[str]
    roles: dict[str, int]


def read_labels(path: Path, names: list[str]) -> LabelTable:
    index = NameIndex(names)
    by_clip: list[list[Label]] = [[] for _ in names]
    with blame(path, "a table of labels"), path.open("rb") as file:
        table = Table(file)
        header = _named_header(table) or _implied_header(table, index)
        rows = list(_rows(table, header)) if header else _toolbox_list(table)
        strangers: dict[str, int] = {}
        for clip, label in rows:
            # A table with no column of files is of the only recording, or of the one that it is named after.
            place = (
                0 if clip is None and len(names) == 1 else index.find(path.stem if clip is None else clip, label.line)
            )
            if place is not None:
                _add(by_clip[place], label, clip)
            elif clip is None:
                raise InputError("it needs a 'file' column, since there are several recordings")
            else:
                strangers.setdefault(clip, label.line)
        for clip, line in list(strangers.items())[:10]:
            log.warning("%s, line %d: there is no clip '%s'.", path, line, clip)
        sided = [label.side is not None for _, label in rows]
        if any(sided) and (blank := [own[0].line for own in by_clip if own and not any(row.side for row in own)]):
            lines = ", ".join(map(str, sorted(blank)[:10]))
            raise InputError(f"the split is blank on line {lines}. Write train, val or test there.")
    if not header and all(re.fullmatch(r"class \d+", label.name) for _, label in rows):
        return LabelTable(by_clip, numbered_classes(max(int(label.name.split()[1]) for _, label in rows) + 1))
    return LabelTable(by_clip, None)


def _add(known: list[Label], label: Label, clip: str | None) -> None:
    for other in known[:1] + known[-1:]:
        if other.side and label.side and other.side != label.side:
            raise InputError(
                f"line {label.line}: '{clip}' is {label.side} here and {other.side} on line {other.line}. "
                "A recording belongs to one side."
            )
        if label.start is None or other.start is None:
            if (name_key(label.name), label.start, name_key(label.person)) != (
                name_key(other.name),
                other.start,
                name_key(other.person),
            ):
                raise InputError(
                    f"line {label.line}: '{clip}' is {label.name} here, and {other.name} on line {other.line}. "
                    "Keep one, or give each a start and an end."
                )
            return
    known.append(label)


def _toolbox_list(table: Table) -> list[tuple[str | None, Label]]:
    """Lines of PATH LABEL, with no header, as pyskl and mmaction2 list their videos."""
    pattern = re.compile(r"(.+[./\\].*?)\s+(\S+)|(\S+)\s+(\d{1,5})")
    if not table.top or not all(pattern.fullmatch(" ".join(row.cells)) for row in table.top):
        raise InputError("it needs a header with the columns 'file' and 'label', and for time ranges 'start' and 'end'")
    listed: list[tuple[str | None, Label]] = []
    for line, cells in table.rows():
        if not (found := pattern.fullmatch(" ".join(cells).strip())):
            raise InputError(f"line {line}: expected a file and its label")
        label = found[2] or found[4]
        name = f"class {int(label)}" if re.fullmatch(r"\d{1,5}", label) else tidy(label)
        listed.append((found[1] or found[3], Label(line, name)))
    return listed


def _named_header(table: Table) -> _Header | None:
    """The row that names the most columns, so that a title does no harm."""
    candidates = []
    for position, (line, cells) in enumerate(table.top):
        names, roles = list(map(column_name, cells)), dict[str, int]()
        for role, patterns in _COLUMNS.items():
            matches = [index for pattern in patterns for index, name in enumerate(names) if re.fullmatch(pattern, name)]
            if matches and names.count(names[matches[0]]) > 1 and len(set(names)) > 1:
                raise InputError(f"line {line}: there are two columns named '{cells[matches[0]]}'. Remove one.")
            roles |= {role: matches[0]} if matches else {}
        # ELAN names the column of labels after their tier.
        spare = [i for i, name in enumerate(names) if name and not re.match(f"{_BEGINS}|{_ENDS}|duration|file", name)]
        spare = [index for index in spare if index not in roles.values()]
        if "label" not in roles and "start" in roles and len(spare) == 1:
            roles["label"] = spare[0]
        if "label" in roles and {"file", "start", "moment"} & roles.keys():
            candidates.append(_Header(position + 1, cells, roles))
    return max(candidates, key=lambda header: len(header.roles), default=None)


def _implied_header(table: Table, index: NameIndex) -> _Header | None:
    """Ranges with no header, as ELAN and Audacity export them. ELAN may give each time in up to three forms."""
    line, cells = table.top[0] if table.top else (0, [])
    times = [i for i, cell in enumerate(cells) if re.fullmatch(r"[\d:]+([.,]\d*)?", cell)]
    words = [i for i, cell in enumerate(cells) if cell and i not in times]
    files = [i for i in words if index.find(cells[i], line) is not None or re.search(r"\.\w{3,4}$", cells[i])]
    labels = [i for i in words if i not in files]
    forms = {2: 1, 3: 1, 4: 2, 6: 2, 9: 3}.get(len(times))  # With or without a duration.
    if not forms or not labels:
        return None
    roles = {"start": times[0], "end": times[forms], "label": labels[-1]}
    return _Header(0, [""] * len(cells), roles | ({"file": files[0]} if files else {}))


def _rows(table: Table, header: _Header) -> Iterator[tuple[str | None, Label]]:
    first_row, headings, roles = header
    if ("start" in roles) != bool({"end", "duration"} & roles.keys()) and {"start", "end"} & roles.keys():
        raise InputError(f"line {table.top[first_row - 1].line}: time ranges need both a 'start' and an 'end' column")
    are_events = "start" not in roles and {"moment", "status"} <= roles.keys()
    begun: dict[tuple[str | None, str, str], Label] = {}
    for row in table.rows(first_row):
        if any(map(str.strip, row.cells[len(headings) :])):
            raise InputError(
                f"line {row.line} has more cells than the header. Put text with commas in quotation marks."
            )
        cell = {
            role: as_written(row.cells[index].strip()) if index < len(row.cells) else ""
            for role, index in roles.items()
        }
        times = {
            role: _time(table, row, cell[role], headings[roles[role]])
            for role in (("moment",) if are_events else ("start", "end", "duration"))
            if role in roles and (role != "duration" or "end" not in roles)
        }
        if cell.get("split") and not side_named(cell["split"]):
            raise InputError(f"line {row.line}: {unknown('split', cell['split'], ('train', 'val', 'test'))}")
        person = "" if name_key(cell.get("person", "")) in _NOBODY else tidy(cell.get("person", ""))
        label = Label(row.line, tidy(cell["label"]), person, cell.get("track", ""), side_named(cell.get("split", "")))
        clip, status = cell.get("file"), cell.get("status", "").upper()
        if status == "POINT":
            log.warning("Line %d of the labels is a point in time, and was left out.", row.line)
        elif not are_events:
            yield clip, _with_times(label, times)
        elif status == "START":  # BORIS lists a behaviour's start and its stop as two events.
            begun[clip, label.name, person] = label._replace(start=times["moment"])
        elif started := begun.pop((clip, label.name, person), None):
            yield clip, _with_times(started, {"start": started.start, "end": times["moment"]})
        else:
            raise InputError(f"line {row.line}: '{label.name}' stops without having started")
    for started in begun.values():
        raise InputError(f"line {started.line}: '{started.name}' starts and never stops")


def _with_times(label: Label, times: dict[str, Time | None]) -> Label:
    start, end = times.get("start"), times.get("end")
    if start and (duration := times.get("duration")):
        end = Time(start.value + duration.value, start.in_frames)
    if (start is None) != (end is None):
        raise InputError(f"line {label.line}: a range needs both its start and its end")
    if start and end and start.in_frames == end.in_frames and not 0 <= start.value < end.value:
        raise InputError(
            f"line {label.line}: the range from {start.value:g} to {end.value:g} runs backwards or is empty. "
            "Its end must come after its start."
        )
    return label._replace(start=start, end=end)


def _time(table: Table, row: Row, cell: str, heading: str) -> Time | None:
    if (seconds := clock_seconds(cell)) is not None:
        return Time(seconds, False)
    value, name = table.number(cell.removesuffix("s"), row.line), column_name(heading)
    in_milliseconds = re.search("(?<!ss)(ms|msec|milliseconds)$", name)
    return None if math.isnan(value) else Time(value / 1000 if in_milliseconds else value, "frame" in name)
