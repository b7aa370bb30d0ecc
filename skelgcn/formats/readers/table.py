"""Tables of keypoints: wide or long, with named or numbered joints, and with any times, tracks and labels."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from skelgcn.errors import InputError, blame
from skelgcn.formats.clock import Clock, read_clock
from skelgcn.formats.columns import SCORE, Columns, Z, find_columns, find_joint, joints_by_number
from skelgcn.formats.detections import assign_slots, track_table
from skelgcn.formats.entries import Entry
from skelgcn.formats.keypoints import from_array, from_numbers, required_layout
from skelgcn.formats.listing import Content, Listing, Span, own_files
from skelgcn.formats.options import ReadOptions
from skelgcn.formats.text import Row, Table, clock_seconds, tidy
from skelgcn.skeleton.layout import Layout
from skelgcn.skeleton.poses import MAX_FRAMES, USUAL_FPS, Poses, check_size

SUFFIXES = (".csv", ".tsv", ".txt")
NEEDS_LAYOUT = True

_CHUNK_CELLS = 100_000
_PICTURE_NAME = re.compile(r".*\.(jpe?g|png|bmp|webp|tiff?)", re.IGNORECASE)


def recognises(entry: Entry, options: ReadOptions) -> bool:
    """A .txt file beside the data is usually a note, so it counts only if it is mostly numbers."""
    return entry.suffix != ".txt" or entry.alone or len(re.findall(rb"\d[,;\t ]+-?\d", entry.start(8192))) > 30


def list_items(entries: list[Entry], options: ReadOptions) -> Listing:
    required_layout(options, entries[0])
    return own_files(entries, read, options)


class Words(NamedTuple):
    """A column of text."""

    codes: np.ndarray
    spellings: list[str]
    """In order of appearance."""


class Rows(NamedTuple):
    lines: np.ndarray
    values: np.ndarray
    """(rows, the columns of coordinates)"""
    numbers: dict[str, np.ndarray]
    words: dict[str, Words]

    def take(self, rows: np.ndarray) -> "Rows":
        numbers = {role: column[rows] for role, column in self.numbers.items()}
        words = {role: column._replace(codes=column.codes[rows]) for role, column in self.words.items()}
        return Rows(self.lines[rows], self.values[rows], numbers, words)


def read(entry: Entry, options: ReadOptions) -> list[Content]:
    layout = required_layout(options)
    with blame(entry, "a table of keypoints"), entry.open() as file:
        table = Table(file)
        columns = find_columns(table, layout)
        lines = entry.count_lines() + 1
        if lines > MAX_FRAMES:
            _check_length(entry, lines, columns, layout, options)
        rows = _read_rows(table, columns, lines)
    if columns.world and not options.space:
        options = replace(options, space="world")
    if "rate" in rows.words and "time" not in rows.numbers and not options.fps:
        stated = table.number(rows.words["rate"].spellings[0], int(rows.lines[0]))
        options = replace(options, fps=stated) if stated > 0 else options
    contents = []
    for name, own in _recordings(rows, columns):
        content = _content(own, columns, layout, options)
        performer = own.words.get("performer")
        contents.append(
            content._replace(part=name, performer=performer.spellings[performer.codes[0]] if performer else "")
        )
    return contents


def _check_length(entry: Entry, lines: int, columns: Columns, layout: Layout, options: ReadOptions) -> None:
    """Count a long table's frames before its coordinates are kept."""
    if not {"joint", "track", "recording", "performer"} & columns.roles.keys():
        check_size(lines - columns.first_row - 2)
        return
    with entry.open() as file:
        rows = _read_rows(Table(file), replace(columns, values=dict(islice(columns.values.items(), 2))), lines)
    for _, own in _recordings(rows, columns):
        _clock(own, columns, _joints(own, layout), options)


def _read_rows(table: Table, columns: Columns, most: int) -> Rows:
    """A chunk at a time, because a cell takes ten times the memory as a string that it takes as a number."""
    wanted, width = itemgetter(*columns.values.values()), len(columns.headings)
    needed = max(columns.values.values()) + 1
    lines, values = [np.zeros(0, int)], np.empty((most, len(columns.values)), np.float32)
    by_role: dict[str, list[np.ndarray]] = {role: [] for role in columns.roles}
    codes: dict[str, dict[str, int]] = defaultdict(dict)
    remaining, count = table.rows(columns.first_row), 0
    while chunk := list(islice(remaining, max(_CHUNK_CELLS // width, 1))):
        for line, cells in chunk:
            if len(cells) != width and (len(cells) < needed or any(map(str.strip, cells[width:]))):
                raise InputError(f"line {line} has {len(cells)} cells, and the header has {width}. Is it cut off?")
            cells += [""] * (width - len(cells))
        values[count : count + len(chunk)] = _numbers(table, chunk, [wanted(row.cells) for row in chunk])
        count += len(chunk)
        lines.append(np.array([row.line for row in chunk], np.int32))
        for role, index in columns.roles.items():
            cells = [row.cells[index].strip() for row in chunk]
            if role not in ("frame", "time"):
                by_role[role].append(np.array([codes[role].setdefault(c, len(codes[role])) for c in cells], np.int32))
                continue
            by_role[role].append(_moments(table, chunk, cells))
    if not count:
        raise InputError("it has a header and no rows")
    joined = {role: np.concatenate(parts) for role, parts in by_role.items()}
    words = {role: Words(joined.pop(role), list(spellings)) for role, spellings in codes.items()}
    return Rows(np.concatenate(lines), values[:count], joined, words)


def _numbers(table: Table, chunk: list[Row], cells: list[tuple[str, ...]]) -> np.ndarray:
    try:
        numbers = np.array(cells, float)
    except ValueError:
        numbers = np.array(
            [[table.number(cell, row.line) for cell in own] for row, own in zip(chunk, cells, strict=True)]
        )
    return np.where(np.abs(numbers) < 1e38, numbers, np.nan)


def _moments(table: Table, chunk: list[Row], cells: list[str]) -> np.ndarray:
    """Frame numbers or times. A frame may be given as its picture's name, and a time as a clock's."""
    if _PICTURE_NAME.fullmatch(cells[0]):
        cells = [(re.findall(r"\d+", cell) or [cell])[-1] for cell in cells]
    elif ":" in cells[0]:
        cells = [cell if (seconds := clock_seconds(cell)) is None else repr(seconds) for cell in cells]
    return _numbers(table, chunk, [(cell,) for cell in cells])[:, 0]


def _recordings(rows: Rows, columns: Columns) -> Iterator[tuple[str, Rows]]:
    """The table's recordings, by name. Names of pictures are those of one video's frames, or of stills."""
    keys = [rows.words[role] for role in ("performer", "recording") if role in rows.words]
    if "recording" in rows.words and _PICTURE_NAME.fullmatch(keys[-1].spellings[0]):
        if "label" in rows.words and len(rows.words["label"].spellings) > 1 and not rows.numbers:
            label, file = (columns.headings[columns.roles[role]] for role in ("label", "recording"))
            raise InputError(
                f"its rows are separate pictures ('{file}'), each with a class of its own ('{label}'), and an action "
                "needs frames in order. If they are in order, add a 'frame' column."
            )
        if not rows.numbers:
            rows.numbers["frame"] = keys[-1].codes.astype(float)
        keys.pop()
    keys = [key for key in keys if len(key.spellings) > 1]
    if not keys:
        yield "", rows
        return
    groups, member = np.unique(np.stack([key.codes for key in keys]), axis=1, return_inverse=True)
    if groups.shape[1] == len(rows.lines):  # A number for each row is no name of a recording.
        yield "", rows
        return
    ordered = np.split(np.argsort(member, kind="stable"), np.cumsum(np.bincount(member))[:-1])
    for group, own in zip(groups.T, ordered, strict=True):
        yield "/".join(key.spellings[code] for key, code in zip(keys, group, strict=True)), rows.take(own)


def _content(rows: Rows, columns: Columns, layout: Layout, options: ReadOptions) -> Content:
    joints = _joints(rows, layout)
    clock = _clock(rows, columns, joints, options)
    individuals = list(dict.fromkeys(slot.individual for slot in columns.values))
    track = rows.words.get("track")
    slots = assign_slots(clock.frames, np.unique(track.codes, return_inverse=True)[1]) if track else 0 * clock.frames
    axes = sorted({slot.axis for slot in columns.values})
    shape = (clock.length, int(slots.max()) + len(individuals), len(layout), len(axes))
    check_size(*shape[:3])
    _refuse_repeats(rows.lines, (clock.frames * shape[1] + slots) * len(layout) + (0 if joints is None else joints))

    place = [(individuals.index(s.individual), s.joint, axes.index(s.axis)) for s in columns.values]
    if place == list(np.ndindex(shape[1:])) and np.array_equal(clock.frames, np.arange(len(rows.lines))):
        values = rows.values.reshape(shape)  # The usual table is in this order already, and may be large.
    else:
        values = np.full(shape, np.nan, np.float32)
        values[..., -1] = 1 if SCORE in axes and columns.named_axes else np.nan  # A joint may have no score.
        for column, (person, joint, axis) in zip(rows.values.T, place, strict=True):
            values[clock.frames, slots + person, joints if joint is None else joint, axis] = column

    tracks = None
    if track:
        tracks = track_table(shape, clock.frames, slots, _identities(track.spellings)[track.codes])
    elif individuals != [""]:
        tracks = np.tile(_identities(individuals), (clock.length, 1))
    options = replace(options, fps=clock.fps)
    if columns.named_axes:
        scores = values[..., -1] if SCORE in axes else None
        content = from_numbers(
            values[..., : 2 + (Z in axes)], scores, layout, options, stamps=clock.stamps, tracks=tracks
        )
    else:
        content = from_array(values, layout, options, stamps=clock.stamps, tracks=tracks)
    return content._replace(spans=_spans(rows, clock, slots, content.poses)) if "label" in rows.words else content


def _joints(rows: Rows, layout: Layout) -> np.ndarray | None:
    """Each row's joint, in a long table."""
    if "joint" not in rows.words:
        return None
    codes, names = rows.words["joint"]
    joints = [find_joint(name, layout) for name in names]
    numbers = [re.fullmatch(r"(?:[a-z]+[ _]?)?(\d+)(?:\.0)?", name, re.IGNORECASE) for name in names]
    if None in joints and all(numbers):
        by_number = joints_by_number({int(found[1]) for found in numbers if found}, layout)
        joints = [by_number[int(found[1])] for found in numbers if found]
    if None in joints:
        line = rows.lines[np.argmax(codes == joints.index(None))]
        raise InputError(
            f"line {line}: layout {layout.name} has no joint '{names[joints.index(None)]}'. Check --layout."
        )
    return np.asarray(np.array(joints)[codes])


def _clock(rows: Rows, columns: Columns, joints: np.ndarray | None, options: ReadOptions) -> Clock:
    if rows.numbers:
        heading = columns.headings[columns.roles["time"]] if "time" in columns.roles else ""
        return read_clock(rows.lines, rows.numbers.get("frame"), rows.numbers.get("time"), heading, options.fps)
    if "track" in rows.words and len(np.unique(rows.words["track"].codes)) > 1:
        if columns.headings[columns.roles["track"]].lower() != "id":
            raise InputError("with several people it needs a 'frame' column")
        del rows.words["track"]  # It only numbers the rows.
    frames = np.arange(len(rows.lines)) if joints is None else np.cumsum(joints == joints[0]) - 1
    check_size(int(frames[-1]) + 1)
    return Clock(frames, options.fps or USUAL_FPS, None)


def _refuse_repeats(lines: np.ndarray, places: np.ndarray) -> None:
    order = np.argsort(places, kind="stable")
    if len(repeats := order[1:][np.diff(places[order]) == 0]):
        raise InputError(
            f"line {lines[repeats.min()]} repeats a frame. Several people need a 'person' column, and several "
            "recordings a 'video' column."
        )


def _identities(spellings: list[str]) -> np.ndarray:
    """Numbers, if they all are. A tracker leaves a blank where it has not yet decided."""
    if all(re.fullmatch(r"(-?\d{1,18}(\.0*)?)?", name) for name in spellings):
        return np.array([int(name.partition(".")[0] or -1) for name in spellings])
    return np.array(spellings)


def _spans(rows: Rows, clock: Clock, slots: np.ndarray, poses: Poses) -> tuple[Span, ...]:
    """Each run of one label. A blank is no action, and one label throughout makes a trimmed clip."""
    codes, labels = rows.words["label"].codes, list(map(tidy, rows.words["label"].spellings))
    if len(used := {labels[code] for code in np.unique(codes)}) == 1:
        return tuple(Span(label) for label in used if label)
    edges, several = np.append(poses.times, poses.extent[1]), slots.max() > 0
    who = poses.identities[clock.frames, slots].tolist() if several else [None] * len(codes)
    spans = []
    order = np.lexsort((clock.frames, slots)).tolist()
    for (label, track), run in groupby(order, key=lambda row: (labels[codes[row]], who[row])):
        frames = clock.frames[list(run)]
        spans += [Span(label, float(edges[frames[0]]), float(edges[frames[-1] + 1]), track)] if label else []
    return tuple(spans)
