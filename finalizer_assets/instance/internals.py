"""Every call to Dagster that is not public API. `tests/instance` pins what each one does."""

from collections.abc import Mapping

import dagster as dg
from dagster._core.events import EngineEventData


def log_engine_event(
    instance: dg.DagsterInstance,
    run: dg.DagsterRun,
    message: str,
    metadata: Mapping[str, dg.MetadataValue] | None = None,
) -> None:
    """Adds a line to a run's event log. It works from any process, also after the run has ended."""
    instance.report_engine_event(message, run, EngineEventData(metadata=metadata))


def run_events(instance: dg.DagsterInstance, run_id: str) -> list[dg.EventLogEntry]:
    return list(instance.all_logs(run_id))


def mark_cancelling(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    """Dagster records an interrupted run as a failure, unless it was CANCELING."""
    instance.report_run_canceling(run, message)
