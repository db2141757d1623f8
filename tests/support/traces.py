"""Builds traces with a known content, and reads any trace through kiri-analyze.

    trace = Trace().sample("main;parse", 70).sample("main;print", 30).write(tmp_path / "a.trace")
    assert folded(trace) == {"main;parse": 70, "main;print": 30}
"""
import json
import random
import subprocess
from typing import NamedTuple

from support.programs import BIN, BUILD, run

MILLISECOND = 10**6
SECOND = 10**9
START = 1772323200 * SECOND  # 2026-03-01 00:00:00 UTC

NATIVE, UNNAMED, KERNEL, MARKER, BEAM, HASKELL, JIT, PYTHON, JAVA, JAVASCRIPT = range(10)
WALL, CALLS, CALLERS, PROBED, NO_KERNEL, REASONS = (1 << bit for bit in range(6))
WAIT_REASONS = ["", "lock", "disk", "page fault", "network", "poll", "sleep", "child", "cpu"]
RING_FULL, THROTTLED, LOST_MAPPINGS, LOST_WAITS, CUT_BY_MAX_STACK = range(5)
EVENTS, BYTES, NANOSECONDS = range(3)
FLOW, LEVEL = range(2)
FORMATS = ["top", "eprof", "fprof", "cprof", "tree", "callers", "lines", "source", "tables",
           "waits", "stalls", "folded", "json", "rows", "flamegraph", "html", "pprof", "speedscope",
           "callgrind"]


class Frame(NamedTuple):
    """A function, and where in it a stack is. Any text may be bytes."""
    name: str
    module: str = "app.c"
    object: str = "/opt/app"
    kind: int = NATIVE
    file: str = ""
    line: int = 0
    inlined: bool = False  # into the frame before it
    declared: int = 0  # the function's own line, if it is not 1
    variant: str = ""
    shared_with: str = ""
    package: str = ""


class Thread(NamedTuple):
    pid: int = 100
    tid: int = 100
    process: str = "app"
    name: str = "app"


class Metric(NamedTuple):
    name: str
    unit: int = BYTES
    kind: int = FLOW
    period: int = 1024


def as_frame(frame):
    """Takes a Frame, "name", "module:name" or "[marker]"."""
    if isinstance(frame, Frame):
        return frame
    if frame.startswith("["):
        return Frame(frame, "", "", MARKER)
    return Frame(*reversed(frame.split(":", 1)))


class Trace:
    """Each method adds to the trace and returns it. A sample moves the clock on by its weight."""

    def __init__(self, features=0, frequency=1000, start=START, host="host", target="app",
                 recording=None, part=0, max_stack=256 * 1024, metrics=()):
        self.events, self.ids, self.now, self.period = [], {}, 0, SECOND // frequency
        recording = random.SystemRandom().getrandbits(62) if recording is None else recording
        self._add("header", start, recording, part, frequency, max_stack, features, target, host,
                  *(field for metric in metrics for field in metric))
        self.metrics = ["time"] + [metric.name for metric in metrics]

    def _add(self, kind, *fields):
        fields = [field.encode() if isinstance(field, str) else field for field in fields]
        self.events.append([kind] + [field.hex() if isinstance(field, bytes) else int(field)
                                     for field in fields])
        return self

    def _define(self, kind, *fields):
        ids = self.ids.setdefault(kind, {})
        if fields not in ids:
            ids[fields] = len(ids) + 1
            self._add(kind, *fields)
        return ids[fields]

    def _function(self, frame):
        frame = as_frame(frame)
        return self._define("function", frame.kind, frame.name, frame.module, frame.object,
                            frame.file, frame.declared or (1 if frame.file else 0),
                            frame.variant, frame.shared_with, frame.package)

    def location(self, frames):
        """The id of a real frame, with those inlined into it."""
        location = 0
        for frame in map(as_frame, frames):
            location = self._define("location", self._function(frame), location, frame.file,
                                    frame.line)
        return location

    def _node(self, stack):
        frames = [as_frame(f) for f in (stack.split(";") if isinstance(stack, str) else stack)]
        real = [index for index, frame in enumerate(frames) if not frame.inlined]
        node = 0
        for first, end in zip(real, real[1:] + [None]):
            node = self._define("node", node, self.location(frames[first:end]))
        return node

    def _sample(self, node, count, thread, weight, waiting, *wait):
        self._add("samples", self.now + weight, weight, self._define("thread", *thread), node,
                  waiting, count, *wait)
        self.now += count * weight
        return self

    def sample(self, stack, count=1, thread=Thread(), weight=None, waiting=False):
        """`stack` is "main;parse" or a list of frames, the outermost first."""
        return self._sample(self._node(stack), count, thread,
                            self.period if weight is None else weight, waiting)

    def wait(self, stack, weight, reason, thread=Thread(), lock="", goes_on=False, length=None,
             count=1, waker=None, waker_thread=Thread(100, 101), waker_scale=1):
        """One waiting sample with its reason. `waker` is a stack."""
        woken_by = (self._define("thread", *waker_thread), self._node(waker)) if waker else (0, 0)
        return self._sample(self._node(stack), 1, thread, weight, True, WAIT_REASONS.index(reason),
                            goes_on, lock, length or weight, 0 if goes_on else count,
                            0 if goes_on else waker_scale, *woken_by)

    def amount(self, metric, stack, amount, count=1, size=0, thread=Thread(), since=None,
               released=False):
        """Samples of another metric, now. Those of a level were taken at `since`, or else now."""
        return self._add("amounts", self.now, self.metrics.index(metric),
                         self._define("thread", *thread), self._node(stack), amount, size,
                         self.now if since is None else since, released, count)

    def sample_chain(self, location, depth):
        """One sample of a stack that repeats a location."""
        node = 0
        for _ in range(depth):
            node = self._define("node", node, location)
        return self._sample(node, 1, Thread(), self.period, False)

    def at(self, time):
        self.now = time
        return self

    def cover(self, function, counted=True, inlined=False, reason=""):
        return self._add("coverage", self._function(function), counted, inlined, reason)

    def calls(self, function, count, caller=None, since=0, until=None, pid=100):
        """Without `caller`, all calls of the function, which is also marked as counted."""
        if not caller:
            self.cover(function)
        return self._add("calls", since, self.now if until is None else until, pid,
                         self._function(function), self._function(caller) if caller else 0, count)

    def table(self, name, steps, internal=False, capacity=0, unplaced=0):
        """A step is (name, by_address, lookups, insertions), then the six hash measures if any."""
        fields = [field for step in steps for field in (*step, *[0] * (10 - len(step)))]
        return self._add("table", self.now, name, internal, len(steps[0]) > 4, capacity, unplaced,
                         *fields)

    def loss(self, cause, count, metric="time"):
        return self._add("loss", self.now, cause, count, self.metrics.index(metric))

    def note(self, text):
        return self._add("note", text)

    def flush(self):
        return self._add("flush", self.now)

    def reset(self):
        self.ids = {}
        return self._add("reset", self.now)

    def write(self, path, finished=True):
        events = self.events + [["finish" if finished else "flush", self.now]]
        run(BUILD / "tests/analyzer/trace_tool", path, input="\n".join(map(json.dumps, events)))
        return path


def analyze(*arguments, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return run(BIN / "kiri-analyze", *arguments, **options)


def folded(*arguments, **options):
    """{"main;parse": count}"""
    lines = analyze("--format", "folded", *arguments, **options).stdout.split("\n")[:-1]
    stacks = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines), "a stack was printed twice"
    return stacks


def profile(*arguments, **options):
    """The json report."""
    return json.loads(analyze("--format", "json", *arguments, **options).stdout)


def by_name(report):
    """The functions of a json report, by their bare names."""
    return {function["name"]: function for function in report["functions"]}


def seconds_under(report, name):
    return by_name(report)[name]["total"]["time"] / SECOND
