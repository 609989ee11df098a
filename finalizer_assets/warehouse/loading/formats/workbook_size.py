"""Measures a workbook before it is opened.

The reader holds a sheet as a full rectangle, so a tiny file with one value in its far corner
would take the whole process down.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from finalizer_assets.errors import Refusal
from finalizer_assets.warehouse.loading.limits import (
    CHUNK_BYTES,
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_BYTES,
)

# A cell that is only formatted closes its own tag, and takes no room.
_FILLED_CELL = re.compile(rb"""r=["']([A-Za-z]+)(\d{1,12})["'][^>/]*>""")
_OVERLAP = 200


def require_within_limits(path: str, file: Path, checkpoint: Callable[[], None]) -> None:
    with ZipFile(file) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_WORKBOOK_BYTES:
            raise Refusal(
                f"{path} unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. "
                "Save its data as CSV."
            )
        for part in parts:
            if not part.filename.lower().endswith(".xml"):
                continue
            with archive.open(part) as stream:
                column, row = _far_corner(stream, checkpoint)
            if _column_number(column) * row > MAX_SHEET_CELLS:
                raise Refusal(
                    f"{path} has a sheet that reaches to {column.decode()}{row}, which is more "
                    f"than the limit of {MAX_SHEET_CELLS:,} cells. Clear any stray cells far "
                    "from the data, or save it as CSV."
                )


def _far_corner(stream: IO[bytes], checkpoint: Callable[[], None]) -> tuple[bytes, int]:
    column, row, tail = b"A", 0, b""
    while chunk := stream.read(CHUNK_BYTES):
        checkpoint()
        if cells := _FILLED_CELL.findall(tail + chunk):
            columns, rows = zip(*cells, strict=True)
            column = max({column, *columns}, key=_column_number)
            row = max(row, *map(int, set(rows)))
        tail = chunk[-_OVERLAP:]
    return column, row


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters.upper()[::-1][:9]))
