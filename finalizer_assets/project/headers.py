"""The settings of a SQL file's `--|` header, for each kind of file."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from finalizer_assets.project.config import Dialect, Section
from finalizer_assets.project.values import AnyCase, AsList, CommaList, Duration, Name
from finalizer_assets.records import Criticality

Names = Annotated[tuple[Name, ...], CommaList]


class Kind(StrEnum):
    LOAD = "load"
    MERGE = "merge"
    TABLE = "table"
    VIEW = "view"
    SCRIPT = "script"


class Mode(StrEnum):
    APPEND = "append"
    REPLACE_FILE = "replace_file"
    SNAPSHOT = "snapshot"


class Header(Section):
    """What any SQL file may set."""

    dialect: Annotated[Dialect, AnyCase] | None = Field(
        None, description="Overrides the pipeline's SQL dialect."
    )


class ScriptHeader(Header):
    """What a file in `finally/` may set."""

    timeout: Duration | None = Field(None, description="Overrides the pipeline's timeout.")
    retries: int | None = Field(None, ge=0, le=100, description="Overrides the pipeline's retries.")


class TaskHeader(ScriptHeader):
    """What any task may set."""

    kind: Annotated[Kind, AnyCase] = Field(Kind.TABLE, description="What the task does.")
    depends_on: Names = Field((), description="Tables to wait for, beside those that it reads.")
    expect_success_every: Duration | None = Field(
        None, description="Overrides the pipeline's `notify.expect_success_every`."
    )


class LoadHeader(TaskHeader):
    """What a load may set."""

    files: Annotated[tuple[str, ...], AsList] = Field(
        min_length=1, description="Glob patterns, relative to the project."
    )
    mode: Annotated[Mode, AnyCase] | None = Field(None, description="What a delivery means.")
    aliases: dict[Name, Annotated[tuple[str, ...], AsList]] = Field(
        {}, description="Other names that a column has in the files."
    )
    header: bool = Field(True, description="False if the files have no header row.")
    encoding: str = Field("utf-8", description="The encoding of text files.")
    date_format: str | None = Field(None, description="A strptime format for dates.")
    timestamp_format: str | None = Field(None, description="A strptime format for timestamps.")
    decimal: Literal[".", ","] = Field(".", description="The decimal mark.")
    thousands: str | None = Field(None, max_length=1, description="The thousands separator.")
    null_values: Annotated[tuple[str, ...], AsList] = Field(
        (), description="Texts that mean null, beside the empty one."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    max_bad_rows: int = Field(
        0, ge=0, description="How many rows of a file may go to `<table>_rejects`."
    )


class MergeHeader(TaskHeader):
    """What a merge may set."""

    key: Names = Field(min_length=1, description="The columns that identify a row.")
    latest_by: Names = Field((), description="Among rows with one key, the greatest wins.")
    delete_missing: bool | None = Field(
        None, description="Whether a key that the query no longer returns is deleted."
    )


class CheckHeader(Header):
    """What a check may set."""

    criticality: Annotated[Criticality, AnyCase] = Field(
        Criticality.CRITICAL, description="What happens when the check does not hold."
    )
    before: Name | None = Field(None, description="The task that it guards, before it starts.")
    after: Name | None = Field(None, description="The task that it guards, before it commits.")
