import itertools

import pytest

from support.clickhouse import EmbeddedServer, Server, cluster
from support.fleet import load

NUMBERS = itertools.count()


@pytest.fixture(scope="package")
def server(request, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("clickhouse"), 1, request.param) as (only,):
        yield only


def pytest_generate_tests(metafunc):
    if "server" in metafunc.fixturenames:
        kinds = {"18": Server, "26": EmbeddedServer}
        if metafunc.definition.get_closest_marker("whole_server"):
            del kinds["26"]
        metafunc.parametrize("server", kinds.values(), ids=kinds, indirect=True, scope="package")


@pytest.fixture
def database(server):
    """The name of a new database with empty tables."""
    name = f"kiri{next(NUMBERS)}"
    load(server.url(name), "--create")
    return name


@pytest.fixture
def url(server, database):
    return server.url(database)
