"""A profile taken from a tally that is still growing equals that of a trace that ends there."""
import pytest

from support.programs import BUILD, run
from support.traces import (CALLERS, CALLS, LEVEL, MILLISECOND, RING_FULL, SECOND, WALL, Metric,
                            Thread, Trace, analyze)

SECONDS = 4


def recording_of(seconds):
    trace = Trace(CALLS | CALLERS | WALL, recording=1, metrics=[Metric("live", kind=LEVEL)])
    for second in range(seconds):
        if second:
            trace.reset() if second == 2 else trace.flush()
        trace.sample("main;a.c:steady", 300 + second)
        trace.sample(f"main;b.c:new{second};c.c:leaf", 200, Thread(100 + second, 7, "app", "job"))
        trace.sample("main;a.c:sleep", weight=100 * MILLISECOND, waiting=True)
        trace.amount("live", "main;a.c:steady", 4096, second + 1).loss(RING_FULL, second)
        trace.at((second + 1) * SECOND).note(f"Second {second}.")
        for caller in None, "main":
            trace.calls("a.c:steady", 10, caller, since=second * SECOND)
        trace.table("cost", [("n", 0, 100 * (second + 1), 7 * (second + 1))])
    return trace


@pytest.mark.parametrize("flags", [
    "-f json", "-f tables", "-f speedscope", "-f rows --per 3",
    "-f json --group module --focus steady",
    "-f fprof --group process", "-f folded --limit 2", "-f top --cost-centre main",
    "-f json --metric live"])
def test_each_profile_is_that_of_the_trace_so_far(tmp_path, flags):
    traces = [recording_of(last + 1).write(tmp_path / str(last)) for last in range(SECONDS)]
    expected = [analyze(*flags.split(), "-", input=trace.read_bytes(), text=False).stdout.decode()
                for trace in traces]
    with traces[-1].open() as whole:
        result = run(BUILD / "tests/analyzer/growing_tool", *flags.split(), "-", stdin=whole)
    assert len(set(expected)) == SECONDS
    assert result.stdout.split("\f")[:-1] == expected + expected[-1:]
