import itertools

import pytest

from support.clickhouse import cluster
from support.fleet import load

NUMBERS = itertools.count()


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("clickhouse"), 1) as (only,):
        yield only


@pytest.fixture
def database(server):
    """The name of a new database with empty tables."""
    name = f"kiri{next(NUMBERS)}"
    load(server.url(name), "--create")
    return name


@pytest.fixture
def url(server, database):
    return server.url(database)
