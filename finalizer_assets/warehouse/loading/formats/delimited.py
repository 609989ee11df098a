"""CSV and TSV. The header settles the separator, and nothing is guessed from the values."""

import codecs
import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from finalizer_assets.errors import Refusal
from finalizer_assets.warehouse.loading.conversion import SPACES
from finalizer_assets.warehouse.loading.formats.grid import Row, grid_layout, transcribe
from finalizer_assets.warehouse.loading.formats.names import (
    Match,
    require_usable,
    without_blank_end,
)
from finalizer_assets.warehouse.loading.formats.regularity import count_regular_rows
from finalizer_assets.warehouse.loading.formats.source import Reading, Source
from finalizer_assets.warehouse.loading.formats.text import (
    BOM,
    is_packed,
    lines,
    open_text,
    too_long,
)
from finalizer_assets.warehouse.loading.limits import CHUNK_BYTES, MAX_LINE_BYTES, MAX_TITLE_ROWS
from finalizer_assets.warehouse.loading.wording import count, shown

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",;\t|"
_SEP_LINE = re.compile(r'"?sep=([\t!#-~])"?[,;\s]*', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


class _Shape(NamedTuple):
    separator: str
    match: Match
    first_line: int
    """The index of the header's first line."""
    skip: int
    """How many lines come before the data."""


def read(path: str, reading: Reading) -> Source:
    text = _Text(path, reading)
    shape = _find_header(text) if reading.header.header else _count_columns(text)
    return _in_place(text, shape) or transcribe(path, _rows(text, shape), shape.match, reading)


def split(lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


class _Text:
    """A file as plain UTF-8, and its first lines."""

    def __init__(self, path: str, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self.file = reading.root / path
        if is_packed(self.file) or codecs.lookup(reading.header.encoding).name != "utf-8":
            self.file = self._plain_copy()
        self.head: list[str] = []
        size = 0
        for line in islice(self.lines(), 2 * MAX_TITLE_ROWS):
            self.head.append(line)
            if (size := size + len(line)) > CHUNK_BYTES and len(self.head) > 1:
                break
        self.bom_bytes = 3 if self.head and self.head[0].startswith(BOM) else 0
        self.head[:1] = [line.removeprefix(BOM) for line in self.head[:1]]

    def lines(self) -> Iterator[str]:
        with open_text(self.path, self.file, "utf-8", self.reading.checkpoint) as stream:
            yield from lines(self.path, stream, self.reading.checkpoint)

    def separators(self) -> tuple[str, int]:
        """Those that it may have, likeliest first, and 1 if Excel's `sep=` line says so."""
        if self.head and (stated := _SEP_LINE.fullmatch(self.head[0])):
            return stated[1], 1
        is_tabbed = self.path.lower().removesuffix(".gz").endswith((".tsv", ".tab"))
        likeliest = "\t" if is_tabbed else ";" if self.reading.header.decimal == "," else ","
        return likeliest + SEPARATORS.replace(likeliest, ""), 0

    def _plain_copy(self) -> Path:
        reading, copy = self.reading, self.reading.scratch_file()
        with (
            open_text(self.path, self.file, reading.header.encoding, reading.checkpoint) as source,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            unbroken = 0
            # Once a line is sure to be refused as too long, there is no need to unpack the rest.
            while unbroken <= MAX_LINE_BYTES and (chunk := source.read(CHUNK_BYTES)):
                reading.checkpoint()
                unbroken = 0 if "\n" in chunk or "\r" in chunk else unbroken + len(chunk)
                target.write(chunk)
        return copy


def _find_header(text: _Text) -> _Shape:
    shapes: list[_Shape] = []
    head = text.head
    for separator in text.separators()[0]:
        ends = [0]
        index, match = text.reading.matcher.find_header(_noting_ends(head, separator, ends))
        shapes.append(_Shape(separator, match, ends[index], ends[min(index + 1, len(ends) - 1)]))
        if match.is_header:
            # Another separator matters only if it finds a header no further down.
            head = head[: shapes[-1].skip]
    best = min(
        shapes,
        key=lambda s: (not s.match.is_header, s.match.is_header and s.skip, -s.match.found),
    )
    hint = " If the file has no header, set `header: false`."
    if any("\0" in line for line in head[:1]):
        hint = " The file looks like UTF-16: set `encoding: utf-16-le` or `utf-16-be`."
    require_usable(f"{text.path}, line {best.first_line + 1}", best.match, hint)
    return best


def _noting_ends(head: list[str], separator: str, ends: list[int]) -> Iterator[list[str]]:
    reader = split(head, separator)
    try:
        for row in reader:
            ends.append(reader.line_num)
            yield row
    except csv.Error:
        # Under the wrong separator a quote can swallow the rest, and then there is no header.
        return


def _count_columns(text: _Text) -> _Shape:
    """Without a header, the separator is the one that gives the first rows the declared width."""
    declared = len(text.reading.declaration.fields)
    separators, skip = text.separators()
    choices = []
    for separator in separators:
        rows = list(filter(without_blank_end, _noting_ends(text.head[skip:], separator, [])))
        width = len(rows[0]) if rows else declared
        while width > declared and not any("".join(row[width - 1 :]).strip() for row in rows):
            width -= 1
        is_ragged = len({len(row) for row in rows}) > 1
        choices.append(((width != declared, width == 1, is_ragged), separator, width))
    _, separator, width = min(choices, key=lambda choice: choice[0])
    match = text.reading.matcher.by_position(width)
    require_usable(f"{text.path}, line {skip + 1}", match)
    return _Shape(separator, match, skip, skip)


def _in_place(text: _Text, shape: _Shape) -> Source | None:
    """The file for DuckDB to read directly, if it is regular enough for that."""
    above = text.head[: shape.skip]
    ends = {line[len(line.rstrip("\r\n")) :] for line in above or text.head[:1]}
    # DuckDB skips rows, not lines, and the two are surely the same only without quotes.
    is_quoted = '"' in "".join(above[: shape.first_line]) or shape.skip > shape.first_line + 1
    if is_quoted or ends not in ({"\n"}, {"\r\n"}):
        return None
    line_end, start = ends.pop(), text.bom_bytes + len("".join(above).encode())
    width = len(next(_noting_ends(text.head[shape.skip :], shape.separator, []), []))
    # With one column there are no separators to go by, and a blank line looks like a row.
    if width != len(shape.match.names) or width == 1:
        return None
    rows = count_regular_rows(
        text.file, start, shape.separator, width, line_end, text.reading.checkpoint
    )
    if not rows:
        return None
    return Source(
        text.path,
        text.reading.for_duckdb(text.file),
        grid_layout(
            shape.match, width, separator=shape.separator, line_end=line_end, skip=shape.skip
        ),
        rows,
        shape.match.extra,
        locate=lambda ordinals: _locate(text, shape, ordinals),
        diagnose=lambda: deque(_records(text, shape), maxlen=0),
    )


def _locate(text: _Text, shape: _Shape, ordinals: list[int]) -> list[int]:
    wanted = set(ordinals)
    records = islice(_records(text, shape, strict=False), max(wanted, default=0))
    return [line for ordinal, (line, _) in enumerate(records, 1) if ordinal in wanted]


def _records(text: _Text, shape: _Shape, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header, with the line that it starts on."""
    below = (line.removeprefix(BOM) for line in islice(text.lines(), shape.skip, None))
    reader = split(below, shape.separator, strict=strict)
    line = shape.skip + 1
    try:
        for cells in reader:
            yield line, cells
            line = shape.skip + reader.line_num + 1
    except csv.Error as error:
        place = f"{text.path}, line {line}"
        if "limit" in str(error):
            raise too_long(place) from None
        raise Refusal(
            f"{place}: a quoted value is not closed where it should be. If the file was cut off, "
            'have it sent again. A quote inside a quoted value must be doubled: "5"" pan".'
        ) from None


def _rows(text: _Text, shape: _Shape) -> Iterator[Row]:
    """Brings each row to the header's width, noting those that do not have it."""
    width = len(shape.match.names)
    titles = list(_noting_ends(text.head[: shape.skip], shape.separator, []))
    # A separator may end every row. On only some rows, it is a sign of a value split in two.
    usual = None
    for line, cells in _records(text, shape):
        if len(cells) == usual == width:
            yield line, cells, ""
        elif "".join(cells).strip(SPACES) and not (len(cells) != width and cells in titles):
            is_whole = len(cells) >= width and not "".join(cells[width:]).strip(SPACES)
            if is_whole and usual is None:
                usual = len(cells)
            flaw = "" if is_whole and len(cells) == usual else _misfit(cells, shape, usual)
            yield line, (cells + [""] * width)[:width], flaw


def _misfit(cells: list[str], shape: _Shape, usual: int | None) -> str:
    expected = usual if usual and usual != len(cells) else len(shape.match.names)
    fix = (
        "If the file was cut off, have it sent again. If not, correct the row."
        if len(cells) < expected
        else f"Correct the row: a value that holds {shown(shape.separator)} must be in quotes."
    )
    row = shown(shape.separator.join(cells), 200)
    return f"the row {row} has {count(len(cells), 'field')}, not {expected}. {fix}"
