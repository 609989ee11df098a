"""One process at a time can hold a warehouse."""

import os
import signal

import duckdb
import pytest

from tests.projects import finished, statuses


@pytest.fixture
def shop(project):
    project.orders().deliver("orders_1", "1,1,open", "2,1,paid")
    return project


@pytest.fixture
def other_program(shop):
    shop.database.parent.mkdir()
    with duckdb.connect(shop.database) as connection:
        yield connection


def test_five_runs_at_once_take_turns_even_as_a_projects_first(shop, mailbox):
    shop.audit()
    processes = [shop.start("run", "--json") for _ in range(5)]
    summaries = [finished(process).summary for process in processes]

    run_ids = sorted(summary["run_id"] for summary in summaries)
    assert [summary["outcome"] for summary in summaries] == ["succeeded"] * 5
    assert sorted(mail.run_id for mail in mailbox.messages) == run_ids
    assert shop.rows("stg.orders", "id") == shop.rows("dw.orders", "id") == [(1,), (2,)]
    assert shop.rows("audit.shop where name = 'dw.orders'", "run_id") == [(i,) for i in run_ids]


def test_a_run_says_whom_it_waits_for_and_then_fails_naming_them(shop, other_program):
    shop.environment["FINALIZER_LOCK_WAIT"] = "1 second"
    output = shop.command("run", "--json", exit_code=1)

    assert output.err.startswith("Waiting up to 1 second")
    assert f"(PID {os.getpid()}), which has warehouse.duckdb open" in output.err
    assert f"(PID {os.getpid()}) still has" in shop.mail(output.summary["run_id"]).text


def test_a_waiting_run_can_be_cancelled_or_goes_on_once_the_warehouse_is_free(shop, other_program):
    first, first_id = shop.start_run("--json")
    shop.wait_for_event(first_id, "which has warehouse.duckdb open")
    second, second_id = shop.start_run("--json")
    shop.wait_for_event(second_id, "Waiting for another run")

    second.send_signal(signal.SIGINT)
    assert set(statuses(finished(second, exit_code=1).summary).values()) == {"CANCELLED"}
    other_program.close()
    assert finished(first).summary["outcome"] == "succeeded"
