"""Fixtures for every folder that tests the finalizer."""

import shutil

import pytest

from tests.finalizer.world import World, open_instance
from tests.servers import HttpServer, SmtpServer


@pytest.fixture(scope="session")
def blank_home(tmp_path_factory):
    """Copying an instance is ten times as fast as making one."""
    home = tmp_path_factory.mktemp("blank_home")
    with open_instance(home) as instance:
        instance.get_runs()
        instance.all_logs("none")
    return home


@pytest.fixture
def world(tmp_path, blank_home):
    with open_instance(shutil.copytree(blank_home, tmp_path / "dagster")) as instance:
        yield World(tmp_path, instance)


@pytest.fixture
def smtp(world):
    with SmtpServer() as server:
        world.environment |= server.environment
        yield server


@pytest.fixture
def http():
    with HttpServer() as server:
        yield server
