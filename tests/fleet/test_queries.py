"""What comes out of a real ClickHouse server is what kiri-analyze says of the files."""
import time

import pytest

from support.clickhouse import cluster
from support.fleet import load, queried, query
from support.traces import (MILLISECOND, RING_FULL, SECOND, START, WALL, Frame, Thread, Trace,
                            analyze, folded, profile)

pytestmark = pytest.mark.full
CRON = Thread(7, 7, "cron", "cron")


@pytest.fixture
def three_hosts(tmp_path):
    folder = tmp_path / "traces"
    folder.mkdir()
    for count, host in enumerate(["web_1", "webx2", "db"], 1):
        trace = Trace(host=host).sample("main;serve", 100 * count).at(60 * SECOND)
        trace.sample("main;tidy", count, thread=CRON).write(folder / f"{host}.trace")
    return folder


def test_samples_that_weigh_more_count_more(url, tmp_path):
    trace = Trace().sample("main;shallow", 100).sample("main;deep", 10, weight=10 * MILLISECOND)
    load(url, trace.write(tmp_path / "t"))
    assert queried(url) == {"main;shallow": 100, "main;deep": 100}


def test_selection(url, three_hosts):
    load(url, three_hosts)
    assert queried(url) == folded(three_hosts) == {"main;serve": 600, "main;tidy": 6}
    assert queried(url, "--host", "web*", "--process", "cr?n") == {"main;tidy": 3}
    assert queried(url, "--host", "web_*", "--host", "db") == {"main;serve": 400, "main;tidy": 4}
    assert queried(url, "--from", "2026-03-01 00:01Z") == {"main;tidy": 6}
    assert queried(url, "--to", "2026-03-01t09:01+09:00", "--group", "Host") == {
        "web_1;main;serve": 100, "webx2;main;serve": 200, "db;main;serve": 300}
    assert queried(url, "--group", "process") == {"app;main;serve": 600, "cron;main;tidy": 6}
    assert "no trace was loaded" in query(url, "--host", "absent", status=1).stderr
    assert "no such samples" in query(url, "--process", "absent", status=1).stderr
    assert "--wall" in query(url, "--time", "waiting", status=1).stderr


def test_last(url, tmp_path):
    for hours in 1, 3:
        trace = Trace(start=time.time_ns() - hours * 3600 * SECOND).sample(f"ago{hours}")
        load(url, trace.write(tmp_path / "a.trace"))
    assert queried(url, "--last", "2H") == {"ago1": 1}


def test_the_output_becomes_a_report(url, three_hosts):
    load(url, three_hosts)
    assert "<svg" in analyze("--format", "flamegraph", input=query(url).stdout).stdout
    report = profile("--unit", "ns", "-", input=query(url, "--unit", "ns").stdout)
    assert report["summary"]["selected"]["time"] == 606 * MILLISECOND


def test_counts_stay_proportional_to_time(url, tmp_path):
    load(url, Trace(frequency=1000, host="a").sample("fast", 100).write(tmp_path / "a.trace"),
         Trace(frequency=50, host="b").sample("slow", 5).write(tmp_path / "b.trace"))
    assert queried(url) == {"fast": 100, "slow": 100}

    sleeper = Trace(WALL, host="c").sample("spin", 25)
    sleeper.sample("sleep", weight=75 * MILLISECOND, waiting=True)
    load(url, sleeper.write(tmp_path / "c.trace"))
    assert queried(url, "--host", "c") == {"spin": 25, "sleep": 75}
    assert queried(url, "--host", "c", "--time", "cpu") == {"spin": 25}
    assert queried(url, "--time", "waiting") == {"sleep": 75}
    assert "only 1 of 3 traces recorded waiting" in query(url).stderr


def test_names_stay_text(url, tmp_path):
    names = ["it's", 'a"b\\', "x'); DROP TABLE stacks; --", "{since}", "50%\t\n\x1b[2J", "形態素😀",
             b"\xff\xfe", "a\u2028b"]
    host = "o'neil\\{0}%"
    trace = Trace(host=host)
    for name in names:
        trace.sample([Frame("main"), Frame(name)], thread=Thread(1, 1, "a;b'", "t"))
    path = trace.write(tmp_path / "-it's.trace")
    load(url, path)
    assert queried(url, "--host", host, "--process", "a;b'") == folded(path)
    assert len(folded(path)) == len(names)
    assert {stack.split(";")[0] for stack in queried(url, "--group", "process")} == {r"a\x3bb'"}
    query(url, "--host", "' OR 1 = 1 OR host LIKE '", status=1)


def test_losses_are_reported(url, tmp_path):
    load(url, Trace().sample("a", 9).loss(RING_FULL, 1200).write(tmp_path / "a.trace", False),
         Trace(start=START + SECOND).loss(RING_FULL, 34).write(tmp_path / "idle.trace"))
    assert "loaded already" in load(url, tmp_path / "idle.trace").stderr
    warnings = query(url).stderr
    assert "1,234 samples were lost" in warnings and "1 of 2 traces" in warnings


def test_bad_input_is_named_and_the_rest_is_loaded(url, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "stacks.txt").write_text("main;a 1\n")
    good = Trace().sample("good").write(tmp_path / "good.trace")
    log = load(url, "absent.trace", "empty", "stacks.txt", good, cwd=tmp_path, status=1).stderr
    assert [line.split(":")[1] for line in log.splitlines()] == [
        " cannot load absent.trace", " cannot load empty", " cannot load stacks.txt"]
    assert queried(url) == {"good": 1}


def test_a_missing_database_or_table_has_its_remedy(server):
    for name in "absent", "default":
        assert "kiri-fleet-load --create" in query(server.url(name), status=1).stderr


@pytest.mark.whole_server
def test_a_refusal_gives_the_cause_and_no_password(url):
    log = query(url.replace("//", "//piecemeal:secret@"), status=1).stderr
    assert "Wrong password" in log and "secret" not in log


def test_two_shards(tmp_path):
    for index in range(8):
        Trace(host=f"web{index}").sample("main;serve", 10).write(tmp_path / f"{index}.trace")
    with cluster(tmp_path, 2) as shards:
        for shard in shards:
            load(shard.url("kiri_shard"), "--create")
            load(shard.url("kiri"), "--create-distributed")
        for shard in shards:
            load(shard.url("kiri"), tmp_path)
            assert queried(shard.url("kiri")) == {"main;serve": 80}
        shares = [queried(shard.url("kiri_shard"))["main;serve"] for shard in shards]
        assert sum(shares) == 80

        shards[1].kill()
        assert not query(shards[0].url("kiri"), status=1).stdout
