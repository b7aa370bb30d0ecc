"""Text files as people and spreadsheets save them."""

import codecs
import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import orjson

from skelgcn.errors import InputError
from skelgcn.formats.entries import Entry

HEADER_ROWS = 30
"""A header is looked for this far down."""

_LONGEST_LINE = 2**20
_MAX_JSON_VALUES = 20_000_000
_MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "?")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\u200b\ufeff]")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d?(?:[.,]\d*)?)")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Table:
    """The rows that are not blank, read as they are needed. `top` holds the first few."""

    def __init__(self, file: IO[bytes]) -> None:
        lines = _lines(file)
        start = list(islice(lines, 2 * HEADER_ROWS))
        filled = [line for line in start if line.strip()]
        self.delimiter = next((mark for mark in "\t;," if 2 * sum(mark in line for line in filled) > len(filled)), ",")
        if 2 * sum(self.delimiter not in line and len(line.split()) > 3 for line in filled) > len(filled):
            self.delimiter = " "  # As NumPy saves text.
        self._rows = self._parse(chain(start, lines))
        self.top = [Row(line, [cell.strip() for cell in cells]) for line, cells in islice(self._rows, HEADER_ROWS)]

    def rows(self, first: int = 0) -> Iterator[Row]:
        """From `top[first]` to the end, once. Cells may still have spaces round them."""
        return chain(self.top[first:], self._rows)

    def number(self, cell: str, line: int) -> float:
        """NaN for a cell that is blank or says so."""
        try:
            # Spreadsheets that separate by semicolon or tab may write a decimal comma.
            return float((cell if self.delimiter == "," else cell.replace(",", ".")).replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            if cell.strip().lower() in _MISSING:
                return math.nan
            raise InputError(
                f"line {line}: '{cell.strip()[:40]}' is not a number. Correct it, or leave it blank."
            ) from None

    def _parse(self, lines: Iterator[str]) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            yield from (Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
        except csv.Error:
            raise InputError(
                f"line {reader.line_num}: a quotation mark is out of place, or a cell is too long"
            ) from None


def _lines(file: IO[bytes]) -> Iterator[str]:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    try:
        while line := text.readline(_LONGEST_LINE):
            if len(line) == _LONGEST_LINE:
                raise InputError(f"a line is over the limit of {_LONGEST_LINE:,} characters")
            yield line
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in a spreadsheet).") from None


def clock_seconds(cell: str) -> float | None:
    """A time such as 1:02:03.5 or 02:03, or a date and time."""
    if found := _CLOCK.fullmatch(cell.strip()):
        return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))
    try:
        return datetime.fromisoformat(cell.strip()).timestamp() if ":" in cell else None
    except ValueError:
        return None


def read_json(entry: Entry) -> Any:
    # As Python's objects, a value takes some thirty times the two bytes that it can take in the file.
    if entry.size > 2 * _MAX_JSON_VALUES and entry.count(b",") > _MAX_JSON_VALUES:
        raise InputError(f"it is over the limit of {_MAX_JSON_VALUES:,} values in one JSON file. Divide the recording.")
    content = entry.read().removeprefix(codecs.BOM_UTF8)
    # Python writes NaN into JSON, and only its own, slower, parser reads that back.
    return json.loads(content) if b"NaN" in content else orjson.loads(content)


def column_name(heading: str) -> str:
    """'Left Wrist X', 'LeftWristX' and 'left_wrist.x' are one name."""
    return re.sub(r"[\W_]+", "", heading).casefold()


def tidy(name: str) -> str:
    """A class's or a person's name without stray spaces, and with its accents in one form."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())


def name_key(name: str) -> str:
    """Equal for all the spellings of one name."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()
