import pytest

from support.traces import CALLERS, CALLS, Frame, Thread, Trace

WORKER = Thread(100, 101, "app", "worker-1")
CHILD = Thread(200, 200, "child", "child")


@pytest.fixture(scope="session")
def shares(tmp_path_factory):
    """One second: large 60%, small 10% and medium 30%, in that order and a thread each."""
    memcpy = Frame("memcpy", "libc.so.6", "/lib/libc.so.6")
    trace = Trace(CALLS | CALLERS).sample("main;left;large", 400)
    trace.sample(["main", "left", "large", memcpy], 200).sample("main;left;small", 100, WORKER)
    trace.sample("main;right;medium", 300, CHILD).cover("main")
    for caller, function, count, pid in [("main", "left", 20, 100), ("left", "large", 20, 100),
                                         ("left", "small", 4000, 100), ("main", "right", 10, 200),
                                         ("right", "medium", 30, 200)]:
        trace.calls(function, count, pid=pid).calls(function, count, caller, pid=pid)
    return trace.write(tmp_path_factory.mktemp("shares") / "shares.trace")
