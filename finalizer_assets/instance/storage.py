"""Dagster's SQLite storage, with its connections kept open. `dagster.yaml` names these classes.

The stock classes build an engine and probe the schema for every event, which takes several times
as long as a small merge. The files are the same, so the stock classes can open them. Like
`internals`, this builds on what is not public API, and `tests/instance` pins it.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

import filelock
import sqlalchemy as sa
from dagster._core.events.log import EventLogEntry
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.runs import SqliteRunStorage
from dagster._serdes import ConfigurableClassData

_BUSY_SECONDS = 60


@cache
def _engine(url: str, _process: int) -> sa.Engine:
    """A forked process must not share its parent's connections."""
    return sa.create_engine(url, max_overflow=-1, connect_args={"timeout": _BUSY_SECONDS})


@contextmanager
def _transaction(url: str) -> Iterator[sa.Connection]:
    with _engine(url, os.getpid()).begin() as connection:
        yield connection


def _set_up_once(folder: Path, create: Callable[[], object]) -> None:
    """Processes that start together must not see each other's half-made tables."""
    if not (folder / "ready").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / "setup.lock"):
            create()
            (folder / "ready").touch()


class RunStorage(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Self:
        folder = Path(config_value["base_dir"], "history")
        _set_up_once(folder, lambda: SqliteRunStorage.from_local(str(folder)))
        return cls(f"sqlite:///{folder / 'runs.db'}", inst_data)

    def connect(self) -> AbstractContextManager[sa.Connection]:  # type: ignore[override]
        return _transaction(self._conn_string)


class EventLogStorage(ConsolidatedSqliteEventLogStorage):
    _watcher: SqlPollingEventWatcher | None = None

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]
    ) -> Self:
        folder = Path(config_value["base_dir"], "events")
        _set_up_once(folder, lambda: ConsolidatedSqliteEventLogStorage(str(folder)))
        return cls(str(folder), inst_data)

    def _connect(self) -> AbstractContextManager[sa.Connection]:  # type: ignore[override]
        return _transaction(self._conn_string)

    def has_table(self, table_name: str) -> bool:
        with self._connect() as connection:
            return connection.dialect.has_table(connection, table_name)

    def _has_asset_key_col_on_connection(self, conn: sa.Connection, column_name: str) -> bool:
        return column_name in _asset_key_columns(self._conn_string)

    # The stock class watches its file, which an open connection writes to only now and then.
    def watch(
        self, run_id: str, cursor: str | None, callback: Callable[[EventLogEntry, str], None]
    ) -> None:
        self._watcher = self._watcher or SqlPollingEventWatcher(self)
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Callable[[EventLogEntry, str], None]) -> None:
        if self._watcher:
            self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        if self._watcher:
            self._watcher.close()
            self._watcher = None


@cache
def _asset_key_columns(url: str) -> frozenset[str]:
    with _transaction(url) as connection:
        return frozenset(
            row[1] for row in connection.exec_driver_sql("pragma table_info(asset_keys)")
        )
