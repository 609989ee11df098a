"""What a project that is written for a cluster does on one machine. It needs no server."""

import json

import pytest

from finalizer_assets import build_definitions
from tests.projects import wait_until

CLUSTER_ONLY = (
    "celery",
    "dagster_celery",
    "dagster_postgres",
    "finalizer_assets.orchestration.cluster",
    "psycopg2",
    "redis",
)
RUN_AND_LIST_MODULES = """
import json, sys
import finalizer_assets.definitions
from finalizer_assets.cli import invoke
assert [invoke([command]) for command in ("validate", "run", "history")] == [0, 0, 0]
print(json.dumps(list(sys.modules)))
"""


@pytest.fixture
def project(project):
    for name in "north", "south":
        project.configure(f"database: var/{name}.duckdb\nqueue: {name}\n", name)
        project.task(f"dw.{name}", f"select '{name}' as place", name)
    return project


def test_queues_are_passed_over_and_nothing_of_the_cluster_is_imported(project):
    output = project.command("-c", RUN_AND_LIST_MODULES, program="python")

    assert set(json.loads(output.out.splitlines()[-1])).isdisjoint(CLUSTER_ONLY)
    for name in "north", "south":
        project.database = project.root / f"var/{name}.duckdb"
        assert project.rows(f"dw.{name}") == [(name,)]


def test_a_run_does_not_wait_for_a_run_on_another_database(project):
    project.task("dw.north", "select sleep_ms(600000) as pause", "north")
    slow = project.start("run", "north")
    try:
        wait_until((project.root / "var/north.duckdb").exists)

        assert project.command("run", "south", "--json").summary["outcome"] == "succeeded"
        assert slow.poll() is None
    finally:
        slow.kill()
        slow.communicate()


@pytest.mark.parametrize(("setting", "line"), [("queue: west\n", 2), ("", 1)])
def test_validate_reports_one_database_on_two_queues_but_it_still_runs(project, cli, setting, line):
    project.configure(f"database: ./var/north.duckdb\n{setting}", "south")

    assert cli("validate", exit_code=1).err.splitlines()[0] == (
        f"sql/south/pipeline.yaml:{line}: sql/north has the same database, on the queue `north`."
        " One host writes a database: set `queue: north` here too, or another `database:`."
    )
    assert cli("run", "south", "--json").summary["outcome"] == "succeeded"


def test_validate_refuses_a_query_that_reads_across_databases(project, cli):
    project.task("dw.south", "select place from dw.north", "south")

    assert "sql/south/dw/south.sql:1" in cli("validate", exit_code=1).err


def test_a_pipelines_jobs_name_their_queue_for_any_launcher(project):
    project.write("sql/north/finally/audit.sql", "select 1")
    definitions = build_definitions(root=project.root)

    for job in map(definitions.resolve_job_def, ("north", "north__finally")):
        assert job.tags["dagster-celery/queue"] == job.run_tags["dagster-celery/queue"] == "north"
