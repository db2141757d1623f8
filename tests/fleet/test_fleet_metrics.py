"""Metrics other than time come out of the server as kiri-analyze gives them of the files."""
import pytest

from support.fleet import load, queried, query
from support.known_profiles import memory_trace
from support.traces import EVENTS, LEVEL, SECOND, START, Metric, Trace, analyze, folded

pytestmark = pytest.mark.full
LIVE = Metric("live", kind=LEVEL)


def test_each_metric_counts_once_and_apart(url, tmp_path):
    traces = [memory_trace(tmp_path / f"{host}.trace", host=host) for host in "ab"]
    load(url, *traces)
    assert load(url, tmp_path).stderr.count("loaded already") == 2
    for metric in "TIME", "Allocated", "live", "page-faults":
        assert queried(url, "--metric", metric) == folded(*traces, "--metric", metric)
    assert queried(url, "--metric", "allocated", "--from", "2026-03-01 00:00:01Z", "--group",
                   "host") == {"a;main;leak": 10 << 20, "b;main;leak": 10 << 20}
    result = query(url, "--metric", "allocated")
    assert "6 samples were lost" in result.stderr and not query(url).stderr
    assert "80.0 MiB in all" in analyze("-", "--unit", "bytes", input=result.stdout).stdout


def test_a_level_is_that_of_each_recordings_last_file(url, tmp_path):
    for host, levels in ("a", [500, 300, 0]), ("b", [7, 8, 9]):
        for part, level in enumerate(levels):
            trace = Trace(host=host, metrics=[LIVE], recording=1, part=part,
                          start=START + 60 * part * SECOND)
            trace.amount("live", host, 1, count=level).at(60 * SECOND)
            load(url, trace.write(tmp_path / "t"))
    assert queried(url, "--metric", "live") == {"b": 9}
    assert queried(url, "--metric", "live", "--to", "2026-03-01 00:02:30Z") == {"a": 300, "b": 8}
    query(url, "--metric", "live", "--to", "2026-03-01 00:00:30Z", status=1)


@pytest.mark.parametrize("order", [1, -1])
def test_the_longest_copy_tells_a_level_that_fell(url, tmp_path, order):
    trace = Trace(metrics=[LIVE]).amount("live", "f", 10, count=3).at(SECOND)
    early = trace.write(tmp_path / "early", finished=False)
    trace.amount("live", "f", 10, since=0, released=True).at(2 * SECOND)
    load(url, *[early, trace.write(tmp_path / "whole")][::order])
    assert queried(url, "--metric", "live") == {"f": 20}


def test_what_was_not_recorded_is_said(url, tmp_path):
    name = "it's {odd}"
    load(url, Trace(host="a", metrics=[Metric(name)]).amount(name, "f", 5).write(tmp_path / "a"),
         Trace(host="b").sample("f").write(tmp_path / "b"))
    result = query(url, "--metric", name)
    assert result.stdout == "f 5\n" and "only 1 of 2 traces" in result.stderr
    assert f"only time, {name}" in query(url, "--metric", "cycles", status=1).stderr
    assert "--time" in query(url, "--metric", name, "--time", "cpu", status=2).stderr

    load(url, Trace(host="c", metrics=[Metric(name, EVENTS)]).write(tmp_path / "c"))
    assert "bytes and a flow of events" in query(url, "--metric", name, status=1).stderr
