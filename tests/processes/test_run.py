"""What `run` shows, what it keeps to itself, and which instance it uses."""

import os
import pty
import shutil
from contextlib import suppress

from tests.processes.watching import FOR_EVER, SPIN, WatchedFolder
from tests.projects import finished
from tests.servers import HttpServer, SmtpServer

ESCAPE = "\x1b"


def read_until(terminal, text=None):
    """With no text, until the command has ended, which a pseudo-terminal tells by an error."""
    shown = b""
    with suppress(OSError):
        while (text is None or text.encode() not in shown) and (more := terminal.read(4096)):
            shown += more
    return shown.decode()


def test_a_terminal_shows_the_task_in_hand_and_then_the_summary(project):
    project.task("raw.quick", "select 1 as n")
    project.task("dw.slow", f"{SPIN} union all select n from raw.quick")
    # The timeout ends the test, should the progress never show.
    project.configure(f"vars: {{spin: {FOR_EVER}}}\ntimeout: 2 minutes")
    project.environment |= {"TERM": "xterm", "COLUMNS": "100"}
    ours, theirs = pty.openpty()
    process = project.start("run", stdout=theirs, stderr=theirs)
    os.close(theirs)

    with os.fdopen(ours, "rb", buffering=0) as terminal:
        assert "2/2 dw.slow" in read_until(terminal, "2/2 dw.slow")
        process.terminate()
        ending = read_until(terminal)

    assert process.wait() == 1
    assert "shop cancelled" in ending
    assert f"{ESCAPE}[?25h" in ending, "the cursor is shown again"


def test_a_pipe_gets_the_summary_as_plain_text_and_nothing_else(project):
    project.orders().deliver("orders_1", "1,1,open")
    output = project.command("run")

    assert output.err == ""
    assert "shop succeeded" in output.out.splitlines()[0]
    assert output.out.splitlines()[-1] == "Summary sent to team@example.com."
    assert ESCAPE not in output.out and "DEBUG" not in output.out


def test_secrets_are_in_no_output_event_report_or_mail(tmp_path):
    password, hook, token = "pw-of-the-relay", "path-of-the-hook", "t0ken-of-the-api"
    with (
        SmtpServer(security="starttls", login=("robot", password)) as mailbox,
        HttpServer() as chat,
        WatchedFolder(tmp_path / "project", mailbox) as project,
    ):
        chat.status = 500
        project.environment |= {"CHAT": f"{chat.apprise_url}/{hook}", "TOKEN": token}
        project.configure('vars: {token: "${TOKEN}"}\nnotify: {urls: ["${CHAT}"]}')
        project.task("dw.rates", "select getvariable('token')::integer as n")
        project.task("dw.echo", "--| kind: script\nselect 'Used ' || getvariable('token')")
        project.check(
            "typo",
            "assert getvariable('token')::date is null as 'x'",
            after="dw.echo",
            criticality="warning",
        )
        project.audit()

        outputs = [project.command("run", exit_code=1)]
        [mail] = mailbox.messages
        outputs += [project.command("report", mail.run_id), project.command("history")]

    assert "Could not convert string '***'" in mail.text and "Used ***" in mail.text
    places = {
        str(path): path.read_bytes() for path in project.root.glob("var/**/*") if path.is_file()
    }
    places |= {
        "mail": (mail.subject + mail.text + mail.html).encode(),
        "output": repr(outputs).encode(),
    }
    secrets = [secret.encode() for secret in (password, hook, token)]
    assert [(place, s) for place, content in places.items() for s in secrets if s in content] == []


def test_a_project_that_is_copied_or_moved_uses_its_own_instance(project, mailbox, tmp_path):
    project.orders().deliver("orders_1", "1,1,open")
    project.command("run")
    shutil.copytree(project.root, tmp_path / "copy")

    with WatchedFolder(tmp_path / "copy", mailbox) as copy:
        summary = copy.command("run", "--json").summary
        assert summary["tasks"][0]["return_value"] == "nothing new"
    with WatchedFolder((tmp_path / "copy").rename(tmp_path / "moved"), mailbox) as moved:
        moved.command("history")
        execute = ["job", "execute", "-j", "shop", "-m", "finalizer_assets.definitions"]
        finished(moved.start(*execute, program="dagster"))
        assert len(moved.runs()) == 3

    assert len(project.runs()) == 1 and not (tmp_path / "copy").exists()
    assert len(mailbox.messages) == 2
