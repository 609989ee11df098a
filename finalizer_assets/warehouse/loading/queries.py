"""Builds the query that turns files of one layout into typed rows, each with its fault if any."""

from collections.abc import Sequence
from typing import NamedTuple

from finalizer_assets.project.quoting import identifier, literal
from finalizer_assets.warehouse.loading.conversion import converted, trimmed, without_nulls
from finalizer_assets.warehouse.loading.declaration import Declaration
from finalizer_assets.warehouse.loading.formats.source import Source

FILE, ORDINAL, FLAW, FAULT = '"# file"', '"# ordinal"', '"# flaw"', '"# fault"'


class Fault(NamedTuple):
    """One way in which a row can be bad."""

    condition: str
    column: int | None = None
    check: str | None = None


def raw(column: int) -> str:
    return f'"# raw {column}"'


def faults(declaration: Declaration, *, plain_only: bool = False) -> list[Fault]:
    """A bad row's FAULT is its index in this list."""
    found = [Fault(f"{FLAW} is not null")]
    for index, field in enumerate(declaration.fields):
        is_null = f"{identifier(field.name)} is null"
        if field.not_null:
            found.append(Fault(is_null, index))
        elif field.type != "VARCHAR":
            has_text = f"{raw(index) if plain_only else trimmed(raw(index))} <> ''"
            # With `and`, DuckDB would often trim first.
            found.append(Fault(f"case when {is_null} then {has_text} end", index))
    return found + [Fault(f"not ({check})", check=check) for check in declaration.checks]


def scan(sources: Sequence[Source]) -> str:
    layout = sources[0].layout
    return f"{layout.function}({literal([s.readable for s in sources])}, {layout.options})"


def typed_rows(
    declaration: Declaration,
    sources: Sequence[Source],
    *,
    numbered: bool = False,
    plain_only: bool = False,
) -> str:
    """The declared columns, beside FILE (from 1), FLAW, FAULT and each `raw` text.

    `numbered` adds ORDINAL, a row's number in the read. `plain_only` leaves out the rules for
    unusual spellings, and so the rows that need them, for a query that is far quicker to plan.
    """
    layout, header = sources[0].layout, declaration.header
    read = [f"file_index::bigint + 1 as {FILE}", f"{layout.flaw} as {FLAW}"]
    if numbered:
        read.append(f"ordinality as {ORDINAL}")
    casts, values = ["*"], ["*"]
    for index, (field, cell) in enumerate(zip(declaration.fields, layout.cells, strict=True)):
        text, cast = raw(index), f'"# cast {index}"'
        default = f"cast({field.default} as {field.type})"
        if cell is None:
            read.append(f"null::varchar as {text}")
            value = default
        elif cell.is_typed:
            read += [f"null::varchar as {text}", f"{cell.sql} as {cast}"]
            value = cast
        else:
            read.append(f"{without_nulls(cell.sql, header)} as {text}")
            if field.type != "VARCHAR":
                casts.append(f"try_cast({text} as {field.type}) as {cast}")
            value = converted(text, cast, field.type, header, plain_only=plain_only)
            if cell.is_absent and field.default:
                read.append(f'{cell.is_absent} as "# absent {index}"')
                value = f'case when "# absent {index}" then {default} else {value} end'
        values.append(f"{value} as {identifier(field.name)}")

    rows = scan(sources) + (" with ordinality" if numbered else "")
    keep = layout.plainly_holds_data if plain_only else layout.holds_data
    kinds = enumerate(faults(declaration, plain_only=plain_only))
    cases = " ".join(f"when {fault.condition} then {index}" for index, fault in kinds)
    # Without `offset 0`, a filter on FAULT is pushed down and converts each value a second time.
    return f"""select *, case {cases} end as {FAULT} from (
        select {", ".join(values)} from (
            select {", ".join(casts)} from (select {", ".join(read)} from {rows} where {keep})
        ) offset 0
    )"""
