"""Checks what a tool left in dw against totals taken straight from the files."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb

from bench.data import COLUMNS
from bench.errors import BenchmarkError

# A hash depends on the type, and the tools differ in the types that they store.
_TYPED_ROW = ", ".join(f"{name}::{type_}" for name, type_ in COLUMNS.items())
_TOTALS = f"count(*), sum(quantity), sum(net_amount), sum(hash({_TYPED_ROW}))"


@dataclass(frozen=True)
class Totals:
    rows: int
    quantity: int
    net_amount: Decimal
    checksum: int
    """Covers every delivered column of every row."""


def totals_of_files(files: Sequence[Path]) -> Totals:
    """The totals of the latest version of each order line in these CSV files."""
    query = f"""
        with latest as (
            select *, quantity * unit_price * (1 - discount) as net_amount
            from read_csv($files, header = true, auto_detect = false, columns = $columns)
            qualify row_number() over (partition by order_id, line_no order by updated_at desc) = 1
        )
        select {_TOTALS} from latest
    """
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute(query, {"files": [str(file) for file in files], "columns": COLUMNS})
        return Totals(*connection.fetchall()[0])


def check_totals(database: Path, tables: Sequence[str], expected: Totals) -> None:
    """Raises BenchmarkError unless each of `tables` has the expected totals."""
    with duckdb.connect(database, read_only=True) as connection:
        connection.execute("set enable_progress_bar = false")
        for table in tables:
            try:
                found = Totals(*connection.execute(f"select {_TOTALS} from {table}").fetchall()[0])
            except duckdb.Error as error:
                raise BenchmarkError(f"Cannot total {table} in {database}: {error}") from None
            if found != expected:
                raise BenchmarkError(
                    f"{table} in {database} is wrong.\nIt has:         {found}\n"
                    f"The files give: {expected}"
                )
