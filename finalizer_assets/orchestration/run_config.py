"""The Launchpad's settings, and what they and a run's tags ask of the warehouse."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from pydantic import Field

from finalizer_assets.orchestration.keys import ARRIVED_BEFORE_TAG
from finalizer_assets.warehouse.options import RunOptions, parse_as_of

_SCHEDULED_TIME_TAG = "dagster/scheduled_execution_time"


class SqlConfig(dg.Config):
    as_of: str = Field(
        default="", description="The run's `current_date`, such as 2027-01-31. By default, today."
    )
    vars: dict = Field(  # type: ignore[type-arg]  # Dagster takes any values only in a bare dict.
        default={}, description="Values for the variables that pipeline.yaml declares."
    )
    ignore_breaks: bool = Field(default=False, description="Run tasks that a break would hold.")
    full_refresh: bool = Field(default=False, description="Rebuild the selected tables.")


def run_options(config: SqlConfig, run_id: str, tags: Mapping[str, str]) -> RunOptions:
    """Raises UsageError for a date that is none."""
    as_of = config.as_of or tags.get(_SCHEDULED_TIME_TAG)
    arrived_before = tags.get(ARRIVED_BEFORE_TAG)
    return RunOptions(
        run_id=run_id,
        as_of=parse_as_of(as_of) if as_of else datetime.now(UTC),
        variables={name.lower(): _as_typed(value) for name, value in config.vars.items()},
        ignore_breaks=config.ignore_breaks,
        full_refresh=config.full_refresh,
        arrived_before=float(arrived_before) if arrived_before else None,
    )


def as_arguments(config: SqlConfig) -> tuple[str, ...]:
    """The same settings, as options of `finalizer-assets run`."""
    arguments = ["--as-of", config.as_of] if config.as_of else []
    for name, value in config.vars.items():
        arguments += ["--var", f"{name}={_as_typed(value)}"]
    arguments += ["--ignore-breaks"] * config.ignore_breaks + [
        "--full-refresh"
    ] * config.full_refresh
    return tuple(arguments)


def _as_typed(value: Any) -> str:
    """As it would follow `--var name=`."""
    if isinstance(value, list):
        return ",".join(map(_as_typed, value))
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )
