"""`dev`, left alone while things go wrong. SOAK_SECONDS shortens it."""

import itertools
import os
import random
import time

import pytest

from tests.processes.dev import Dev
from tests.processes.watching import FOR_EVER, SPIN, eventually
from tests.projects import statuses

pytestmark = pytest.mark.soak

SECONDS = float(os.environ.get("SOAK_SECONDS", 600))
ROWS_A_FILE = 500


def kill_a_worker_in_its_merge(project, dev):
    run_id = dev.launch("shop", vars={"spin": FOR_EVER})
    project.wait_for_event(run_id, "raw.orders started")
    project.kill_worker(run_id)
    return run_id


def test_every_file_is_in_dw_once_and_every_run_has_its_one_summary(project, mailbox):
    project.orders().audit()
    project.configure('schedule: "* * * * *"\nrun_on_new_files: true\nvars: {spin: 0}')
    project.check("takes_its_time", SPIN, after="raw.orders")
    project.task("dw.clock", "select now() as at", "clock")
    project.configure('schedule: "* * * * *"', "clock")
    chance, ids = random.Random(5), itertools.count()

    def land_files_for(share):
        deadline = time.monotonic() + SECONDS * share
        while time.monotonic() < deadline:
            batch = list(itertools.islice(ids, ROWS_A_FILE))
            project.deliver(f"orders_{batch[0]}", *(f"{id_},1,open" for id_ in batch))
            time.sleep(chance.choice([0.1, 1, 4, 8, 15]))

    def all_is_settled(runs):
        finallys = [project.finally_runs(r.run_id) for r in runs if r.job_name == "shop"]
        return all(project.mails(run.run_id) for run in runs) and all(
            found and found[0].is_finished for found in finallys
        )

    with Dev(project) as dev:
        land_files_for(0.25)
        mailbox.stop()
        land_files_for(0.1)
        killed = [kill_a_worker_in_its_merge(project, dev)]
        land_files_for(0.1)
        mailbox.start()
        land_files_for(0.25)
        killed.append(kill_a_worker_in_its_merge(project, dev))
        land_files_for(0.3)

        rows = next(ids)
        eventually(lambda: project.rows("dw.orders", "count(*)") == [(rows,)])
        eventually(lambda: any(run.job_name == "clock" for run in project.runs()))
        runs = project.runs()
        # The back-off between attempts to send can have grown to five minutes.
        eventually(lambda: all_is_settled(runs), timeout=420)
        dev.wait_for_idle_tick()

    for table in "stg.orders", "raw.orders", "dw.orders":
        assert project.rows(table, "count(*), count(distinct id)") == [(rows, rows)]
    outcomes = {run.run_id: project.summary(run.run_id)["outcome"] for run in runs}
    assert [run_id for run_id in outcomes if outcomes[run_id] != "succeeded"] == killed
    assert all(statuses(project.summary(id_))["raw.orders"] == "FAILED" for id_ in killed)
    audited = dict(project.sql("select run_id, count(*) from audit.shop group by run_id"))
    assert {audited[run.run_id] for run in runs if run.job_name == "shop"} == {3}
    print(f"{rows // ROWS_A_FILE} files, {len(runs)} runs")
