import os

import pytest

from finalizer_assets.cli import invoke
from tests.projects import Folder, Output
from tests.servers import SmtpServer


@pytest.fixture(autouse=True)
def own_environment():
    """Commands set variables in their process, and a developer's own must not reach the tests."""
    before = dict(os.environ)
    for name in before:
        if name.startswith("FINALIZER_") or name == "DAGSTER_HOME":
            del os.environ[name]
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def project(tmp_path):
    return Folder(tmp_path / "project")


@pytest.fixture
def mailbox(project):
    """An SMTP server that the project sends to."""
    with SmtpServer() as server:
        project.environment |= server.environment
        yield server


@pytest.fixture
def cli(project, capsys, monkeypatch):
    """Runs a command in this process, which saves importing Dagster again."""

    def run(*arguments, exit_code=0):
        project.root.mkdir(exist_ok=True)
        monkeypatch.chdir(project.root)
        os.environ.update(project.environment)
        code = invoke(list(map(str, arguments)))
        output = Output(*capsys.readouterr())
        assert code == exit_code, output.out + output.err
        return output

    return run
