"""Different functions are different rows, and one function is one row in every build."""
import json

import pytest

from support.naming import build_identical, build_namesakes, compile_rust
from support.programs import require
from support.recording import build, record
from support.traces import FORMATS, JIT, KERNEL, Frame, Trace, analyze, folded, profile


def script(file, line):
    return Frame("work", file.rsplit("/", 1)[1], "[jit]", JIT, file, declared=line)


def trace_of(path, *counts):
    trace = Trace()
    for frame, count in counts:
        trace.sample([frame], count)
    return trace.write(path)


def own_samples(*arguments):
    return {row["label"]: row["own"]["samples"] for row in profile(*arguments)["functions"]}


def shares_of(trace, word):
    """Among the functions with `word` in their names that do work themselves, largest first."""
    rows = [row for row in profile(trace)["functions"]
            if word in row["name"] and row["own"]["percent"] > 3]
    whole = sum(row["total"]["time"] for row in rows)
    assert len({row["label"] for row in rows}) == len(rows)
    return [100 * row["total"]["time"] / whole for row in rows]


@pytest.mark.parametrize("first, second, labels", [
    (script("/a/lib/index.js", 1), script("/b/lib/index.js", 1),
     ("index.js:work (/a/lib/index.js)", "index.js:work (/b/lib/index.js)")),
    (script("/a/app.js", 3), script("/a/app.js", 9),
     ("app.js:work (line 3)", "app.js:work (line 9)")),
    (Frame("work", "app", variant="a.c"), Frame("work", "app", variant="b.c"),
     ("app:work (a.c)", "app:work (b.c)")),
    (Frame("work", "app", variant="#1"), Frame("work", "app", variant="#2"),
     ("app:work (#1)", "app:work (#2)")),
    (Frame("work", "a.c"), Frame("work", "b.c"), ("a.c:work", "b.c:work"))])
def test_namesakes_are_told_apart(first, second, labels, tmp_path):
    trace = trace_of(tmp_path / "a.trace", (first, 3), (second, 1))
    assert own_samples(trace) == folded(trace) == dict(zip(labels, (3, 1)))
    assert sum(folded(trace, "--focus", labels[1]).values()) == 1


@pytest.mark.parametrize("module, names", [("kernel", ("init_[k]", "init (#2)_[k]")),
                                           ("xfs", ("xfs:init_[k]", "xfs:init (#2)_[k]"))])
def test_namesakes_in_the_kernel_keep_its_mark(module, names, tmp_path):
    first = Frame("init", module, module, KERNEL)
    trace = trace_of(tmp_path / "a.trace", (first, 3), (first._replace(variant="#2"), 1))
    assert folded(trace) == dict(zip(names, (3, 1)))
    assert sum(folded(trace, "--focus", names[1]).values()) == 1
    exported = json.loads(analyze(trace, "-f", "speedscope").stdout)
    assert {frame["name"] for frame in exported["shared"]["frames"]} >= set(names)


@pytest.mark.parametrize("paths", [("/src/lib/x.h", "/build/include/lib/x.h"),
                                   ("/src/lib/x.c", "/src/other/../lib/./x.c")])
def test_one_file_may_have_several_paths(paths, tmp_path):
    trace = trace_of(tmp_path / "a.trace", *((Frame("work", "x", file=path), 2) for path in paths))
    assert own_samples(trace) == {"x:work": 4}


def test_builds_are_summed_unless_a_recording_has_both_functions(tmp_path):
    old, new = script("/1/lib/app.js", 3), script("/2/lib/app.js", 9)
    traces = [trace_of(tmp_path / "old", (old, 3)), trace_of(tmp_path / "new", (new, 4))]
    assert own_samples(*traces) == {"app.js:work": 7}
    both = trace_of(tmp_path / "both", (new, 10), (old, 20))
    assert sorted(own_samples(*traces, both).values()) == [14, 23]


def test_namesakes_that_moved_are_compared_in_their_order(tmp_path):
    old = trace_of(tmp_path / "old", (script("/a/app.js", 8), 30), (script("/a/app.js", 20), 5))
    new = trace_of(tmp_path / "new", (script("/a/app.js", 12), 30), (script("/a/app.js", 24), 50))
    changes = profile(new, "--base", old)["changes"]
    assert {row["label"]: row["own"]["change"] for row in changes} == {
        "app.js:work (line 12)": 0, "app.js:work (line 24)": 45 * 10**6}


def test_shared_code_is_shown_as_such_and_found_by_any_name(tmp_path):
    shared = Frame("a", "app", shared_with="b\nc\nd\x1b\nran")
    trace = trace_of(tmp_path / "a.trace", (shared, 3), ("other", 1))
    assert folded(trace, "--focus", "ran") == {"a | b | c | 2 more [shared code]": 3}
    assert profile(trace)["functions"][0]["shared_by"] == ["a", "b", "c", "d\\x1b", "ran"]
    for name in set(FORMATS) - {"cprof", "tables", "pprof", "waits", "stalls"}:
        assert "2 more [shared code]" in analyze(trace, "-f", name).stdout, name


def test_recorded_lambdas(tmp_path):
    """How fast a loop runs depends on the machine, so its share is known only roughly."""
    trace = record(tmp_path, "--", build("lambdas.cc", tmp_path, "-g", compiler="g++"))
    assert shares_of(trace, "operator()") == pytest.approx([70, 30], abs=25)


@pytest.mark.full
@pytest.mark.parametrize("flags", ["", "-g"])
def test_recorded_closures(flags, tmp_path):
    trace = record(tmp_path, "--", compile_rust(tmp_path, *flags.split(), source="closures.rs"))
    stacks = folded(trace, "--cost-centre", "closures::main::*")
    counts = sorted((count for stack, count in stacks.items() if "closure" in stack), reverse=True)
    assert [100 * count / sum(counts) for count in counts] == pytest.approx([70, 30], abs=25)


def test_recorded_static_functions_and_their_calls(tmp_path):
    trace = record(tmp_path, "--calls", "--", build_namesakes(tmp_path, ("a.c", "b.c")))
    assert shares_of(trace, "work") == pytest.approx([75, 25], abs=5)
    assert {row["label"]: row["calls"] for row in profile(trace)["functions"]
            if row["name"] == "work"} == {"namesakes:work (a.c)": 1, "namesakes:work (b.c)": 1}


@pytest.mark.full
def test_recorded_scripts(tmp_path):
    for package, seconds in ("a", 0.6), ("b", 0.2):
        (tmp_path / package / "lib").mkdir(parents=True)
        (tmp_path / package / "lib/index.js").write_text(f"""module.exports = function work() {{
            const end = process.cpuUsage().user + {seconds}e6;
            while (process.cpuUsage().user < end) for (let i = 0; i < 1e6; i++) globalThis.sum = i;
        }}""")
    trace = record(tmp_path, "--", require("node"), "--perf-basic-prof",
                   "--interpreted-frames-native-stack", "-e",
                   "require('./a/lib')(); require('./b/lib')()")
    assert shares_of(trace, "work") == pytest.approx([75, 25], abs=8)


@pytest.mark.parametrize("flag", ["--calls", "--calls=ran"])
def test_recorded_shared_code_and_its_calls(flag, tmp_path):
    trace = record(tmp_path, flag, "--", build_identical(tmp_path, "gold", "-g"))
    hottest = profile(trace)["functions"][0]
    assert (hottest["name"], hottest["calls"]) == ("idle | ran | unused [shared code]", 1000)
