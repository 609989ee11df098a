"""The example in Dagster's UI, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.processes.dev import Dev
from tests.processes.watching import WatchedFolder, eventually
from tests.servers import SmtpServer

pytestmark = pytest.mark.browser

PATIENCE_MS = 120_000


@pytest.fixture
def dev(tmp_path):
    with SmtpServer() as mailbox, WatchedFolder(tmp_path / "project", mailbox) as project:
        project.root.mkdir()
        project.command("init", ".")
        # Without the example's schedule, which might start a run of its own.
        project.configure("vars: {large_order: 2000}", "cust_order_detail")
        with Dev(project) as dev:
            yield dev


@pytest.fixture
def page(browser, dev):
    with browser.new_page(base_url=dev.url, viewport={"width": 1500, "height": 950}) as page:
        page.set_default_timeout(PATIENCE_MS)
        yield page


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_attached(timeout=PATIENCE_MS)


def test_a_click_on_materialize_ends_in_a_mail_that_links_back_to_the_run(dev, page):
    page.goto("/locations/finalizer_assets/jobs/cust_order_detail")
    page.get_by_role("button", name="Materialize all").click()
    [run] = eventually(dev.project.runs)
    mail = dev.project.mail(run.run_id)
    assert "cust_order_detail succeeded" in mail.subject

    page.set_content(mail.html)
    page.goto(page.get_by_role("link", name="Open the run in Dagster").get_attribute("href"))
    page.get_by_placeholder("Filter").fill("Summary sent")
    shows(page, "Summary sent to team@example.com.")

    page.goto("/assets/dw/cust_order_detail")
    for text in "Order lines that count as sales", "as amount", "DECIMAL", "Row count":
        shows(page, text)
    page.get_by_role("tab", name="Checks").click()
    shows(page, "amounts_are_positive")
