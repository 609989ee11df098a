"""How each tool is set up and run. Its project's files say what that set-up does."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from bench.workloads import Mode, Workload


@dataclass(frozen=True)
class Tool:
    name: str
    peer: str | None
    """The folder of `peers` that holds its requirements. None for our own environment."""
    templates: tuple[str, ...]
    """The folders that make up its project."""
    set_up: tuple[str, ...]
    """What a deployment does once, before any file arrives. Not timed."""
    command: str
    """One run. `$day` is the day of the latest delivery."""
    packages: tuple[str, ...]
    """Those whose versions are reported."""
    first_command: str | None = None
    """The first run, where that has a command of its own."""
    takes: Callable[[Workload], bool] = lambda workload: True
    trusts_updated_at: bool = True
    """Whether, of a snapshot, a peer merges only the rows newer than any that it holds.

    That is the peers' fastest way, and less than we do: it misses a late or unstamped change, and
    a key that has gone.
    """


def _has_dagster_target(workload: Workload) -> bool:
    return workload.dagster_dbt_target is not None


_CREATE_INSTANCE = "dagster instance info"
_SQLMESH = "sqlmesh --log-file-dir var/logs"

OURS = Tool(
    "finalizer-assets",
    peer=None,
    templates=("project",),
    set_up=("finalizer-assets validate", _CREATE_INSTANCE),
    command="finalizer-assets run",
    packages=("finalizer-assets", "dagster"),
)
OURS_IN_DAGSTER = replace(
    OURS,
    name="finalizer-assets-dagster",
    command="dagster asset materialize -m finalizer_assets.definitions --select '*'",
    takes=_has_dagster_target,
)
DBT = Tool(
    "dbt",
    peer="dbt",
    templates=("peers/dbt/project",),
    set_up=("dbt parse",),
    command="dbt run",
    packages=("dbt-core", "dbt-duckdb"),
)
DBT_ALL_ROWS = replace(
    DBT,
    name="dbt-all-rows",
    takes=lambda workload: workload.mode is Mode.SNAPSHOT,
    trusts_updated_at=False,
)
DAGSTER_DBT = Tool(
    "dagster-dbt",
    peer="dagster-dbt",
    templates=(*DBT.templates, "peers/dagster-dbt/project"),
    set_up=(*DBT.set_up, "install -D dagster.yaml var/dagster/dagster.yaml", _CREATE_INSTANCE),
    command="dagster asset materialize -m definitions --select '*'",
    packages=("dagster-dbt", "dagster", *DBT.packages),
    takes=_has_dagster_target,
)
SQLMESH = Tool(
    "sqlmesh",
    peer="sqlmesh",
    templates=("peers/sqlmesh/project",),
    set_up=(f"{_SQLMESH} migrate", f"{_SQLMESH} info"),
    first_command=f"{_SQLMESH} plan --auto-apply --execution-time 2024-01-02T00:00:01",
    command=f"{_SQLMESH} run --skip-janitor --end $day",
    packages=("sqlmesh",),
)
DLT = Tool(
    "dlt",
    peer="dlt",
    templates=("peers/dlt/project",),
    set_up=(),
    command="python load_orders.py $mode $branches",
    packages=("dlt", "pyarrow"),
)

TOOLS = (OURS, DBT, DBT_ALL_ROWS, SQLMESH, DLT, OURS_IN_DAGSTER, DAGSTER_DBT)
