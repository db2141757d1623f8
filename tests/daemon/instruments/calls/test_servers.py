"""Large, ordinary programs are counted nearly whole, in all their processes."""
import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

from kiri_servers import AS_NOBODY, unpacked_postgresql
from support.counting import Counts, arenas, ask, changed_files, counting, finish, ready
from support.programs import conda_environment, run, sudachi_environment
from support.recording import running, wait_until

pytestmark = pytest.mark.full


def counted_share(counts):
    """A function that exists only inlined has no code to count."""
    counted = sum(function["calls"] is not None for function in counts.all)
    left = sum("inlined" not in (function["not_counted"] or "inlined") for function in counts.all)
    assert counted > 2000
    return counted / (counted + left)


def test_sudachipy_with_its_dictionary_loaded(tmp_path):
    script = ("import sudachipy, sys; tokenize = sudachipy.Dictionary().create().tokenize\n"
              "print('ready', flush=True)\n"
              "for _ in sys.stdin: print(len(tokenize('東京へ行った')), flush=True)")
    with ready(sudachi_environment() / "bin/python", "-c", script) as process:
        with counting(tmp_path / "t", process, "--calls=sudachipy*.so:*"):
            assert [ask(process) for _ in range(5)] == ["4"] * 5
        finish(process)
    counts = Counts(tmp_path / "t")
    assert counts.total("::do_tokenize") == 5
    assert counted_share(counts) >= 0.99


def test_redis_with_two_gigabytes_of_data(tmp_path):
    programs = conda_environment("redis", "redis-server") / "bin"

    def command(*words):
        return run(programs / "redis-cli", "-s", "socket", *words, cwd=tmp_path).stdout.split()

    with running(programs / "redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                 "--enable-debug-command", "yes", cwd=tmp_path, stdout=subprocess.DEVNULL) as redis:
        wait_until((tmp_path / "socket").exists)
        assert command("debug", "populate", 2048, "key", 1 << 20) == ["OK"]
        assert int(Path(f"/proc/{redis.pid}/statm").read_text().split()[1]) * 4096 > 2 << 30
        with counting(tmp_path / "t", redis):
            assert command("-r", 1000, "incr", "counter")[-1] == "1000"
        assert command("strlen", "key:7") == [str(1 << 20)]
        assert not changed_files(redis.pid) and not arenas(redis.pid)
    counts = Counts(tmp_path / "t")
    assert counts.calls["incrCommand"] == 1000
    assert counted_share(counts) >= 0.99


@contextlib.contextmanager
def postgresql():
    """Yields the server, and the command of a client. Root may not run it."""
    with unpacked_postgresql() as (folder, programs):
        run(programs / "initdb", "--no-sync", "--auth=trust", "--username=kiri", "--locale=C",
            "data", cwd=folder, **AS_NOBODY)
        with running(programs / "postgres", "-D", "data", "-k", folder, "--listen_addresses=",
                     "--jit=off", "--autovacuum=off", cwd=folder, stderr=subprocess.DEVNULL,
                     **AS_NOBODY) as server:
            client = [programs / "psql", "--no-psqlrc", "--tuples-only", "--no-align", "--host",
                      folder, "postgres", "kiri"]
            try:
                wait_until(lambda: run(*client, "-c", "select", status=None).returncode == 0)
                yield server, client
            finally:
                server.send_signal(signal.SIGINT)
                assert server.wait(60) == 0


def test_postgresql_backends_old_and_new(tmp_path):
    query = "select sum(n # 1) from generate_series(1, 100000) n;"
    with postgresql() as (server, client), \
            ready(*client, "-c", "select 'ready'", "-f", "-") as old:
        with counting(tmp_path / "t", server):
            answers = {ask(old, query)} | {run(*client, "-c", query).stdout.strip() for _ in "ab"}
        assert answers == {ask(old, query)} == {"5000050000"}
        finish(old)
    assert Counts(tmp_path / "t").calls["int4xor"] == 300_000
