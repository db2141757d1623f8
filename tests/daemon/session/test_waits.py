"""Each wait has its reason, lock and waker, and a slow request is found among quick ones."""
import re
import subprocess
from pathlib import Path

import pytest

from kiri_servers import postgresql_server
from support.delays import bare, seconds, stalls, waits
from support.programs import conda_environment, run
from support.recording import SAMPLED, build, recording, running, share, wait_until
from support.traces import analyze, folded

ROUNDS, DELAY = 4, 0.02  # of reasons.c


@pytest.fixture(scope="module")
def reasons(tmp_path_factory):
    """Its trace, and what it printed."""
    folder = tmp_path_factory.mktemp("reasons")
    output = run(SAMPLED, "--wall", "--", build("reasons.c", folder), "file", cwd=folder).stdout
    return folder / "kiri.trace", dict(line.split() for line in output.splitlines())


@pytest.mark.parametrize("kind, function, reason, lock, waker", [
    ("Contention", "post_entry", "lock", "ledger_lock", "hold_ledger"),
    ("Contention", "visit_node", "lock", "heap_lock", "hold_node"),
    ("Contention", "give_up", "lock", "ledger_lock", "-"),
    ("Contention", "read_pipe", "network or pipe", "-", "feed_pipe"),
    ("Contention", "read_socket", "network or pipe", "-", "feed_socket"),
    ("Contention", "touch_page", "page fault", "-", "supply_page"),
    ("Idle", "next_job", "condition", "work_ready", "submit_work"),
    ("Idle", "watch_events", "poll", "-", "-"),
    ("Idle", "take_nap", "sleep", "-", "-"),
    ("Idle", "run_child", "child", "-", "[exit]"),
    ("Idle", "run_thread", "child", "-", None),
])
def test_known_reasons(reasons, kind, function, reason, lock, waker):
    trace, printed = reasons
    row = waits(trace, kind=kind)[function, reason]
    assert row["LOCK"] == printed.get(lock, lock)
    assert waker is None or bare(row["WOKEN BY"]).endswith(waker)

    # The program's own figure includes waiting for a CPU, and on a busy machine it may miss a turn.
    assert DELAY < seconds(row["WAITED"]) < 1.02 * float(printed[function])
    assert ROUNDS / 2 <= int(row["COUNT"]) <= 3 * ROUNDS
    assert seconds(row["WAITED"]) / int(row["COUNT"]) < 1.02 * seconds(row["LONGEST"])


def test_sampled_waits_and_wakers_have_no_bias(case, tmp_path):
    output = run(SAMPLED, "--wall", "--", case("two_wakers"), cwd=tmp_path).stdout
    blocked, quick, slow = map(float, output.split())
    trace = tmp_path / "kiri.trace"
    row = waits(trace)["await_answer", "network or pipe"]
    assert int(row["COUNT"].replace(",", "")) == pytest.approx(blocked, rel=0.25)
    assert seconds(row["WAITED"]) == pytest.approx(quick + slow, rel=0.3, abs=0.05)
    details = analyze(trace, "-f", "waits", "--focus", "await_answer").stdout
    assert float(re.search(r"([\d.]+)% woken by .*answer_slowly", details)[1]) == \
        pytest.approx(100 * slow / (quick + slow), abs=25)


def is_asleep(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] == "S"


def test_nothing_is_recorded_of_a_waker_that_is_not_followed(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with running("cat", **pipes) as cat, \
            recording(tmp_path / "t", "--wall", "--pid", cat.pid) as daemon:
        for _ in range(20):
            wait_until(lambda: is_asleep(cat.pid))
            cat.stdin.write(b"x")
            assert cat.stdout.read(1) == b"x"
        cat.stdin.close()
        assert daemon.wait(30) == 0
    report = analyze(tmp_path / "t", "-f", "waits").stdout
    assert "100.0% woken by a timer, a device or a process that was not recorded" in report
    assert "WOKEN BY" not in report
    content = run("zstd", "-dc", tmp_path / "t", text=False).stdout
    assert b"cat" in content and b"python" not in content


@pytest.mark.full
def test_two_transactions_of_postgresql_contend_for_a_row(tmp_path):
    with postgresql_server() as server:
        psql = [*server.client("psql"), "--no-psqlrc", "-Atq"]
        run(*psql, "-c", "create table account as select 1 as balance")

        def count(condition):
            return int(run(*psql, "-c", f"select count(*) from pg_stat_activity where {condition}")
                       .stdout)

        with recording(tmp_path / "t", "--wall", "--pid", server.pid) as daemon, \
                running(*psql, stdin=subprocess.PIPE, text=True, bufsize=1) as first:
            first.stdin.write("begin; update account set balance = 2 * balance;\n")
            wait_until(lambda: count("state = 'idle in transaction' and query like 'update%'"))
            with running(*psql, "-c", "update account set balance = balance + 1") as second:
                wait_until(lambda: count("wait_event = 'transactionid'"))
                first.communicate("select pg_sleep(0.8); commit;\n")
                assert second.wait(30) == 0
            daemon.terminate()
            assert daemon.wait(30) == 0
        assert run(*psql, "-c", "table account").stdout == "3\n"

    # The kernel sees a poll, just as for the idle backends.
    row = waits(tmp_path / "t")["XactLockTableWait", "lock (poll)"]
    assert seconds(row["WAITED"]) > 0.75
    details = " ".join(analyze(tmp_path / "t", "-f", "waits", "--focus", "XactLockTableWait")
                       .stdout.split())
    assert re.search(r"Waited most in [^%]*heap_update", details)
    assert re.search(r"woken by thread postgres in [^%]*LockReleaseAll[^%]*CommitTransaction",
                     details)
    assert re.search(r"lock \(poll\) +\S*XactLockTableWait",
                     analyze(tmp_path / "t").stdout.split("Apart from that")[0])
    idle = waits(tmp_path / "t", kind="Idle").values()
    assert sum(seconds(row["WAITED"]) for row in idle) > 3 * seconds(row["WAITED"])


@pytest.mark.full
@pytest.mark.parametrize("flags, slow, function", [
    (["--wall"], ["debug", "sleep", 0.5], "debugCommand"),
    (["--wall"], ["debug", "populate", 1_000_000], "debugCommand"),
    ([], ["debug", "populate", 1_000_000], "debugCommand"),
])
def test_one_slow_command_of_redis_among_100000(tmp_path, flags, slow, function):
    programs = conda_environment("redis", "redis-server") / "bin"
    trace = tmp_path / "t"

    def client(name, *words):
        return run(programs / name, "-s", "socket", *words, cwd=tmp_path).stdout

    with running(programs / "redis-server", "--port", 0, "--unixsocket", "socket", "--save", "",
                 "--enable-debug-command", "yes", cwd=tmp_path, stdout=subprocess.DEVNULL) as redis:
        wait_until((tmp_path / "socket").exists)
        client("redis-cli", "config", "set", "slowlog-log-slower-than", 100_000)
        with recording(trace, *flags, "--pid", redis.pid) as daemon:
            client("redis-benchmark", "-q", "-n", 50_000, "-t", "set")
            client("redis-cli", *slow)
            client("redis-benchmark", "-q", "-n", 50_000, "-t", "get")
            daemon.terminate()
            assert daemon.wait(30) == 0
        logged = int(re.search(r"(\d+)\ndebug\n", client("redis-cli", "slowlog", "get"))[1]) / 1e6

    # A busy machine may truly stall Redis for longer, and may cut a stretch that lacks its waits.
    found = stalls(trace)
    stall = next(row for row in found[:3] if bare(row["FUNCTION"]) == function)
    assert (0.9 if flags else 0.1) * logged < seconds(stall["LENGTH"]) < 1.1 * logged
    assert not {"main", "aeMain"} & {bare(row["FUNCTION"]) for row in found}
    selected = folded(trace, "--thread", redis.pid, *stall["SELECT WITH"].split())
    assert share(selected, function) > 98
