"""However a load goes wrong and is repeated, each trace counts once."""
import concurrent.futures
import contextlib
import http.client
import http.server
import random
import shutil
import socket
import threading

import pytest

from support.fleet import load, queried, query
from support.recording import wait_until
from support.traces import Trace, folded

pytestmark = pytest.mark.full
ROWS = 4000


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """Even compressed, several times the megabyte that the server reads at once."""
    trace, names = Trace(), random.Random(1)
    for _ in range(ROWS):
        trace.sample(f"main;{names.randbytes(1000).hex()}")
    return trace.write(tmp_path_factory.mktemp("once") / "large.trace")


@pytest.fixture
def small(tmp_path):
    return Trace().sample("main;work", 5).write(tmp_path / "small.trace")


@contextlib.contextmanager
def unreliable_link(server, database, table, mishap):
    """The URL of a proxy, which hands an insert into `table` to mishap(connection, body)."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            link = http.client.HTTPConnection("127.0.0.1", server.http_port)
            with contextlib.closing(link):
                link.request("POST", self.path, headers=dict(self.headers))
                if f"INSERT+INTO+{table}" in self.path:
                    return mishap(link, body)
                link.send(body)
                reply = link.getresponse()
                self.send_response_only(reply.status)
                self.end_headers()
                self.wfile.write(reply.read())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield f"http://piecemeal:p%40ss%20word@127.0.0.1:{proxy.server_port}/{database}"
        finally:
            proxy.shutdown()


def stored_rows(server, database):
    return int(server.sql(f"SELECT count() FROM {database}.stacks") or 0)


def test_a_copy_is_not_loaded_again(server, database, url, small):
    load(url, small)
    assert "loaded already" in load(url, shutil.copy(small, small.with_name("copy"))).stderr
    assert stored_rows(server, database) == 1 and queried(url) == {"main;work": 5}


def test_loaders_that_race(url, small):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: load(url, small), range(4)))
    assert queried(url) == {"main;work": 5}


@pytest.mark.parametrize("order", [1, -1])
def test_the_fullest_copy_of_a_trace_counts(url, small, order):
    early = Trace().sample("main;work", 2).write(small.with_suffix(".partial"), finished=False)
    load(url, *[early, small][::order])
    assert queried(url) == {"main;work": 5} and not query(url).stderr


@pytest.mark.parametrize("table", ["stacks", "loads"])
def test_a_lost_acknowledgement(server, database, url, small, table):
    def swallow_reply(link, body):
        link.send(body)
        assert link.getresponse().status == 200

    with unreliable_link(server, database, table, swallow_reply) as unreliable:
        assert "cannot talk to ClickHouse" in load(unreliable, small, status=1).stderr
    load(url, small)
    assert stored_rows(server, database) == 1 and queried(url) == {"main;work": 5}


@pytest.mark.parametrize("victim", ["server", "connection"])
@pytest.mark.whole_server
def test_an_insert_that_dies_halfway(server, database, url, trace, victim):
    def die_halfway(link, body):
        link.send(body[:len(body) // 2])
        if victim == "connection":
            link.sock.shutdown(socket.SHUT_WR)
        wait_until(lambda: stored_rows(server, database))
        if victim == "server":
            server.kill()
            server.start()

    with unreliable_link(server, database, "stacks", die_halfway) as unreliable:
        load(unreliable, trace, status=1)
    assert 0 < stored_rows(server, database) < ROWS
    assert "no trace was loaded" in query(url, status=1).stderr
    load(url, trace)
    assert queried(url) == folded(trace)


def test_loading_again_restores_rows_that_the_server_lost(server, database, url, small):
    load(url, small)
    server.sql(f"TRUNCATE TABLE {database}.stacks")
    load(url, small)
    assert queried(url) == {"main;work": 5}
