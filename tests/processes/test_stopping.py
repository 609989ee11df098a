"""A run that is interrupted or killed: it is reported, and leaves every table whole."""

import random
import signal
import time

import pytest

from finalizer_assets.instance.liveness import DIED
from tests.processes.dev import Dev
from tests.processes.watching import FOR_EVER, SPIN, kill
from tests.projects import finished, statuses

STUCK = ("--var", f"spin={FOR_EVER}")


@pytest.fixture
def shop(project):
    """With `spin`, the merge into raw.orders makes its write and never gets to commit it."""
    project.orders()
    project.configure("vars: {spin: 0}")
    project.check("takes_its_time", SPIN, after="raw.orders")
    project.deliver("orders_1", "1,1,open", "2,1,open")
    project.run()
    project.deliver("orders_2", "1,2,paid", "3,1,open")
    return project


def assert_the_next_run_completes_the_merge(shop):
    assert shop.rows("raw.orders", "id, status") == [(1, "open"), (2, "open")]
    assert shop.command("run", "--json").summary["outcome"] == "succeeded"
    assert shop.rows("stg.orders", "id, version") == [(1, 1), (1, 2), (2, 1), (3, 1)]
    assert shop.rows("dw.orders", "id, status") == [(1, "paid"), (2, "open"), (3, "open")]


def assert_died_in_the_merge(shop, run_id):
    summary = shop.summary(run_id)
    assert (summary["status"], summary["outcome"]) == ("FAILURE", "failed")
    assert list(statuses(summary).values()) == ["SUCCEEDED", "FAILED", "SKIPPED"]
    assert f"raw.orders: {DIED}" in shop.mail(run_id).text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_in_a_long_query_rolls_back_and_is_reported_as_cancelled(shop, number):
    shop.audit()
    process, run_id = shop.start_run(*STUCK)
    shop.wait_for_event(run_id, "raw.orders started")
    process.send_signal(number)

    output, summary = finished(process, exit_code=1), shop.summary(run_id)
    assert "shop cancelled" in output.out and output.err == ""
    assert (summary["status"], summary["outcome"]) == ("CANCELED", "cancelled")
    assert list(statuses(summary).values()) == ["SUCCEEDED", "CANCELLED", "CANCELLED"]
    assert ("raw.orders", "CANCELLED") in shop.rows("audit.shop", "name, status")
    assert_the_next_run_completes_the_merge(shop)


def test_a_run_that_is_killed_in_a_merge_is_reported_by_the_next(shop):
    process, run_id = shop.start_run(*STUCK)
    shop.wait_for_event(run_id, "raw.orders started")
    kill(process)

    assert_the_next_run_completes_the_merge(shop)
    assert_died_in_the_merge(shop, run_id)


def test_a_run_that_dies_with_all_of_dev_is_reported_when_dev_is_back(shop):
    with Dev(shop) as dev:
        run_id = dev.launch("shop", vars={"spin": FOR_EVER})
        shop.wait_for_event(run_id, "raw.orders started")
        dev.kill()
        dev.start()

        assert_died_in_the_merge(shop, run_id)
        assert_the_next_run_completes_the_merge(shop)


def test_kills_at_any_moment_lose_and_double_no_row_and_no_summary(project):
    size, kills, chance = 20_000, 5, random.Random(4)

    def deliver(number):
        ids = range(number * size, (number + 1) * size)
        project.deliver(f"orders_{number}", *(f"{id_},1,open" for id_ in ids))

    def deliveries_in(table):
        [(rows, keys)] = project.sql(f"select count(*), count(distinct id) from {table}")
        assert rows == keys and rows % size == 0
        return rows // size

    def layers():
        return [deliveries_in(f"{layer}.orders") for layer in ("stg", "raw", "dw")]

    project.orders()
    deliver(0)
    process, _ = project.start_run()
    began = time.monotonic()
    finished(process)
    life = time.monotonic() - began

    for number in range(kills):
        deliver(number + 1)
        process, _ = project.start_run()
        time.sleep(life * (number + chance.random()) / kills)
        kill(process)
        stg, raw, dw = layers()
        assert stg >= raw >= dw

    project.command("run")
    assert layers() == [kills + 1] * 3
    assert len(project.runs()) == kills + 2
    for run in project.runs():
        # A kill just after a send repeats the mail, as the same message.
        assert len({mail["Message-ID"] for mail in project.mails(run.run_id)}) == 1
        assert ("failed" in project.mails(run.run_id)[0].subject) == run.is_failure
