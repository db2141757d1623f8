"""Every followed process and thread is counted, however it came to be."""
import collections

import pytest

from support.counting import Counts, ask, build_program, counting, finish, ready
from support.programs import run
from support.recording import SAMPLED
from support.traces import analyze, by_name, profile

WAYS = ["fork", "raw_fork", "thread_fork", "many", "generations", "orphan", "exec", "fork_exec",
        "spawn", "shell"]


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    return build_program("family.c", tmp_path_factory.mktemp("family"))


def mostly_full(ways, *quick):
    return [way if way in quick else pytest.param(way, marks=pytest.mark.full) for way in ways]


def calls_by_pid(output):
    truth = collections.Counter()
    for line in output.splitlines():
        pid, calls = line.split()
        truth[pid] += int(calls)
    return truth


def attached(trace, program, way, *flags):
    with ready(program, way) as process, counting(trace, process, *flags):
        print(file=process.stdin, flush=True)
        output = process.stdout.read()
        finish(process)
    return calls_by_pid(output)


def assert_exact(trace, truth):
    assert Counts(trace).calls["counted"] == truth.total()
    assert {pid: by_name(profile(trace, "--pid", pid))["counted"]["calls"]
            for pid in truth} == truth


@pytest.mark.parametrize("way", mostly_full(WAYS + ["early"], "fork", "spawn", "early"))
def test_attached(tmp_path, family, way):
    assert_exact(tmp_path / "t", attached(tmp_path / "t", family, way))


@pytest.mark.parametrize("way", mostly_full(["many", "generations", "fork_exec", "shell"], "shell"))
def test_launched_and_by_caller(tmp_path, family, way):
    result = run(SAMPLED, "--callers", "--", family, way, cwd=tmp_path, input="\n")
    truth = calls_by_pid(result.stdout.removeprefix("ready\n"))
    assert_exact(tmp_path / "kiri.trace", truth)
    edges = Counts(tmp_path / "kiri.trace").edges
    assert sum(calls for (_, name), calls in edges.items() if name == "counted") == truth.total()


def test_time_in_a_process_that_cannot_be_counted_is_not_divided_by_other_calls(tmp_path, family):
    truth = attached(tmp_path / "t", family, "traced")
    child, parent = (pid for pid, _ in truth.most_common())
    counted = Counts(tmp_path / "t").functions["counted"]
    assert [counted[key] for key in ("calls", "partly_counted", "time_per_call")] == [3, True, None]
    assert by_name(profile(tmp_path / "t", "--pid", child))["counted"]["calls"] is None
    assert not by_name(profile(tmp_path / "t", "--pid", parent))["counted"]["partly_counted"]
    rows = analyze("--format", "eprof", tmp_path / "t").stdout.splitlines()
    assert next(row for row in rows if ":counted " in row).replace(" ", "").endswith("[-]")


@pytest.mark.parametrize("flag", mostly_full(["--calls", "--callers"], "--calls"))
@pytest.mark.parametrize("kind", mostly_full(["threads", "no_thread_pointer", "processes"],
                                             "threads"))
def test_tasks_made_by_a_bare_clone(tmp_path, kind, flag):
    with ready(build_program("bare_threads.c", tmp_path), kind) as process, \
            counting(tmp_path / "t", process, flag):
        truth = int(ask(process))
        finish(process)
    assert Counts(tmp_path / "t").calls["counted"] == truth
