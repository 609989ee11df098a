"""Proposes for each column of text the narrowest type that holds all of it exactly."""

import re
from typing import Any

from duckdb import DuckDBPyConnection

from finalizer_assets.project import quoting
from finalizer_assets.project.headers import LoadHeader
from finalizer_assets.warehouse.loading.advice import day_and_month_formats
from finalizer_assets.warehouse.loading.conversion import TIMESTAMPTZ, converted
from finalizer_assets.warehouse.loading.declaration import Declaration

_NOTATIONS = [(".", ","), (",", None), (",", "."), (",", " "), (".", " "), (".", "'")]
"""Decimal and thousands marks, beside the default."""
_MOST_DECIMALS = 10
"""A number with more was most likely a float."""


def propose_types(
    connection: DuckDBPyConnection, texts: Declaration
) -> tuple[Declaration, dict[str, str]]:
    """Takes a table that was loaded as text. Gives its declaration, and doubts by column."""
    columns = [
        _Texts(connection, texts.table, field.name)
        for field in texts.fields
        if field.type == "VARCHAR"
    ]
    header = texts.header
    types = {column.name: column.type(header) for column in columns}
    # A setting holds for the whole file, so one column that settles it settles it for the others.
    for choose in (_with_notation, _with_formats):
        untyped = [column for column in columns if column.example and not types[column.name]]
        chosen = choose(header, untyped)
        if chosen != header:
            header, types = chosen, {column.name: column.type(chosen) for column in columns}
    fields = tuple(f._replace(type=types.get(f.name) or f.type) for f in texts.fields)
    doubts = {c.name: doubt for c in columns if not types[c.name] and (doubt := c.doubt(header))}
    return texts._replace(header=header, fields=fields), doubts


class _Texts:
    """One column's values."""

    def __init__(self, connection: DuckDBPyConnection, table: str, name: str) -> None:
        self._connection, self.name = connection, name
        column = quoting.identifier(name)
        self._rows = f"(select {column} as v from {quoting.table(table)} where v is not null)"
        self.example: str | None = self._ask("min(v)")

    def type(self, header: LoadHeader) -> str | None:
        """None if only text holds it."""
        if self.example is None:
            return None
        if self._all_match("(?i)true|false"):
            return "BOOLEAN"
        if not self._all_match(r".*\d.*"):
            return None
        if self._all_match(r"\d+"):
            return self.number_type(header)
        moments = (t for t in ("DATE", "TIMESTAMP", TIMESTAMPTZ, "TIME") if self.fits(t, header))
        return self.number_type(header) or next(moments, None)

    def number_type(self, header: LoadHeader) -> str | None:
        if self._is_code() or not self.fits("DOUBLE", header):
            return None
        decimals = self._ask(rf"max(len(regexp_extract(v, '[{header.decimal}](\d*)', 1)))")
        # Whole numbers come as `17850.0` from tools that keep a column with gaps as floats.
        if decimals <= 1 and self.fits("BIGINT", header):
            return "BIGINT"
        if self._all_match(r"-?\d+"):
            return None
        exact = [f"DECIMAL({width},{decimals})" for width in (18, 38) if decimals <= _MOST_DECIMALS]
        return next((type_ for type_ in exact if self.fits(type_, header)), "DOUBLE")

    def fits(self, type_: str, header: LoadHeader) -> bool:
        query = f"select 1 from {self._rows} where {converted('v', type_, header)} is null limit 1"
        return not self._connection.execute(query).fetchall()

    def doubt(self, header: LoadHeader) -> str | None:
        if self.example is None:
            return "it is empty in the sample, so its type is unknown"
        if formats := day_and_month_formats(self.example):
            setting, type_ = _format_setting(formats[0])
            return (
                f"{self.example} has two readings: declare it {type_.lower()}, with "
                f'{setting}: "{formats[0]}" or "{formats[1]}"'
            )
        if self._is_code():
            return (
                "it is text so as to keep a leading 0 or +" if self.fits("DOUBLE", header) else None
            )
        if self._all_match(r"-?\d+([.,]\d+)*") and not self._all_match(r"-?\d+"):
            return f"if {self.example} is a number, declare it so, and set decimal or thousands"
        return None

    def _is_code(self) -> bool:
        return bool(self._ask(r"bool_or(regexp_matches(v, '^(-?0\d|\+)'))"))

    def _all_match(self, pattern: str) -> bool:
        return bool(self._ask(f"bool_and(regexp_full_match(v, {quoting.literal(pattern)}))"))

    def _ask(self, aggregate: str) -> Any:
        return self._connection.execute(f"select {aggregate} from {self._rows}").fetchall()[0][0]


def _with_notation(header: LoadHeader, untyped: list[_Texts]) -> LoadHeader:
    """Takes the marks that make numbers of the most columns, if they agree on the decimal one."""
    numeric = [
        column for column in untyped if re.fullmatch(r"-?\d[\d\s.,']*", column.example or "")
    ]
    choices = [header.model_copy(update={"decimal": d, "thousands": t}) for d, t in _NOTATIONS]
    scores = [sum(bool(column.number_type(choice)) for column in numeric) for choice in choices]
    best = [choice for choice, score in zip(choices, scores, strict=True) if score == max(scores)]
    decimal_marks = {choice.decimal for choice in best}
    return (
        best[0] if max(scores) and (len(decimal_marks) == 1 or best[0].thousands == " ") else header
    )


def _with_formats(header: LoadHeader, untyped: list[_Texts]) -> LoadHeader:
    """Takes a format if a column fits it with the day first or the month first, but not both."""
    for column in untyped:
        formats = day_and_month_formats(column.example or "")
        # With a year of two digits, `10-11-12` may be no date at all.
        if not formats or "%Y" not in formats[0]:
            continue
        setting, type_ = _format_setting(formats[0])
        choices = [header.model_copy(update={setting: pattern}) for pattern in formats]
        fitting = [choice for choice in choices if column.fits(type_, choice)]
        if len(fitting) == 1 and getattr(header, setting) is None:
            header = fitting[0]
    return header


def _format_setting(pattern: str) -> tuple[str, str]:
    return ("timestamp_format", "TIMESTAMP") if "%M" in pattern else ("date_format", "DATE")
