"""Pins each call to Dagster that is not public API, on Dagster's stock storage."""

import dagster as dg
import pytest
import sqlalchemy as sa
from dagster._core.remote_origin import (
    RegisteredCodeLocationOrigin,
    RemoteJobOrigin,
    RemoteRepositoryOrigin,
)

from finalizer_assets.instance import internals

Status = dg.DagsterRunStatus


@pytest.fixture(scope="module")
def instance():
    with dg.instance_for_test(overrides={"telemetry": {"enabled": False}}) as instance:
        yield instance


@pytest.fixture
def run(instance):
    return instance.add_run(dg.DagsterRun(job_name="orders"))


@pytest.mark.parametrize(
    ("mark", "status"),
    [
        (internals.mark_cancelling, Status.CANCELING),
        (internals.mark_cancelled, Status.CANCELED),
        (internals.mark_failed, Status.FAILURE),
    ],
)
def test_marking_a_run_sets_its_status_and_logs_why(instance, run, mark, status):
    mark(instance, run, "Because")

    assert internals.run_status(instance, run.run_id) is status
    assert [entry.message for entry in internals.run_events(instance, run.run_id)] == ["Because"]


def test_engine_events_come_back_in_order(instance, run):
    for message in "abc":
        internals.log_engine_event(instance, run, message)

    assert [entry.message for entry in internals.run_events(instance, run.run_id)] == list("abc")
    assert [entry.message for entry in internals.last_events(instance, run.run_id, 2)] == list("cb")


def test_runs_are_found_by_storage_id_and_by_prefix(instance):
    ids = [instance.add_run(dg.DagsterRun(job_name="orders")).run_id for _ in range(4)]
    (first,) = internals.runs_with_prefix(instance, ids[0][:13], 2)

    rows = internals.runs_from(instance, first.storage_id + 2, [first.storage_id])

    assert [row.run_id for row in rows] == [ids[0], ids[2], ids[3]]
    assert internals.run_status(instance, "no such run") is None


def test_a_run_tells_what_it_planned(instance):
    @dg.asset(key=["raw", "orders"])
    def orders():
        pass

    run = dg.materialize([orders], instance=instance).dagster_run

    assert internals.planned_assets(instance, run.run_id) == [orders.key]
    assert internals.planned_steps(instance, run) == ["raw__orders"]


def test_a_run_and_a_sensor_tell_their_code_location(instance, run):
    location = RegisteredCodeLocationOrigin("sales")
    origin = RemoteJobOrigin(RemoteRepositoryOrigin(location, "repository"), "orders")
    context = dg.SensorEvaluationContext(None, code_location_origin=location)

    assert internals.code_location_of(run) is None
    assert internals.code_location_of(run.with_job_origin(origin)) == "sales"
    assert internals.sensor_location(context) == "sales"


def test_values_are_written_listed_and_deleted(instance):
    internals.write_values(instance, {"a": "1", "b": "2"})
    internals.write_values(instance, {"b": "3", "c": "4", "d": "5"})
    internals.delete_values(instance, ["a"])

    assert internals.read_values(instance, ["a", "b", "c"]) == {"b": "3", "c": "4"}
    assert sorted(internals.keys_between(instance, "a", "c")) == ["b", "c"]


def test_the_database_of_runs_can_be_reached(instance):
    with internals.connect(instance) as connection:
        assert connection.scalar(sa.select(7)) == 7
    assert not internals.is_postgres(instance)
