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


def faults(declaration: Declaration) -> list[Fault]:
    """A bad row's FAULT is its index in this list."""
    found = [Fault(f"{FLAW} is not null")]
    for index, field in enumerate(declaration.fields):
        is_null = f"{identifier(field.name)} is null"
        if field.not_null:
            found.append(Fault(is_null, index))
        elif field.type != "VARCHAR":
            found.append(Fault(f"{is_null} and {trimmed(raw(index))} <> ''", index))
    return found + [Fault(f"not ({check})", check=check) for check in declaration.checks]


def typed_rows(
    declaration: Declaration, sources: Sequence[Source], *, numbered: bool = False
) -> str:
    """The declared columns, beside FILE (from 1), FLAW, FAULT, each `raw` text, and ORDINAL."""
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
            casts.append(f"try_cast({text} as {field.type}) as {cast}")
            value = converted(text, cast, field.type, header)
            if cell.is_absent and field.default:
                read.append(f'{cell.is_absent} as "# absent {index}"')
                value = f'case when "# absent {index}" then {default} else {value} end'
        values.append(f"{value} as {identifier(field.name)}")

    paths = literal([source.readable for source in sources])
    scan = f"{layout.function}({paths}, {layout.options}){' with ordinality' if numbered else ''}"
    cases = " ".join(f"when {f.condition} then {i}" for i, f in enumerate(faults(declaration)))
    # Without `offset 0`, a filter on FAULT is pushed down and converts each value a second time.
    return f"""select *, case {cases} end as {FAULT} from (
        select {", ".join(values)} from (
            select {", ".join(casts)} from (select {", ".join(read)} from {scan} where {layout.keep})
        ) offset 0
    )"""
