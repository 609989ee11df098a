import pytest

from tests.processes.watching import WatchedFolder
from tests.servers import SmtpServer


@pytest.fixture
def mailbox():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def project(tmp_path, mailbox):
    with WatchedFolder(tmp_path / "project", mailbox) as folder:
        yield folder
