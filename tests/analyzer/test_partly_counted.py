"""Time that was not counted is never shown as 0 calls, nor divided by other calls."""
import re

import pytest

from support.traces import CALLS, Thread, Trace, analyze, by_name, profile

CHILD = Thread(101, 101)


def family(**options):
    """The parent is counted, and takes 10 ms a call of `both`. Its child is not."""
    trace = Trace(CALLS, **options).sample("main;serve;child_only", 60, CHILD)
    trace.sample("main;both", 300, CHILD).sample("main;both", 30).sample("main;parent_only", 8)
    trace.cover("main").cover("serve").cover("child_only").cover("idle")
    return trace.calls("both", 3).calls("parent_only", 4)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return family().write(tmp_path_factory.mktemp("mixed") / "t.trace")


def figures(*arguments):
    return {name: (function["calls"], function["time_per_call"], function["partly_counted"])
            for name, function in by_name(profile(*arguments)).items()}


def eprof_rows(text):
    return {name: (calls, per_call) for name, calls, per_call in
            re.findall(r"^(?:app.c:)?(\S+) +(\d+|-) .*\[ *(\S+)\]$", text, re.M)}


def test_json(mixed):
    assert figures(mixed) == {
        "both": (3, None, True), "child_only": (None, None, True), "serve": (None, None, True),
        "main": (None, None, True), "parent_only": (4, 2e6, False), "idle": (0, None, False)}
    assert "process that was not counted" in by_name(profile(mixed))["child_only"]["not_counted"]


def test_text_reports(mixed):
    assert eprof_rows(analyze(mixed, "-f", "eprof").stdout) == {
        "both": ("3", "-"), "child_only": ("-", "-"), "parent_only": ("4", "2000.00"),
        "Total:": ("7", "-")}

    top = analyze(mixed).stdout
    assert re.search(r" 3\+ +- +app.c:both\n", top) and re.search(r" - +- +app.c:child_only\n", top)
    assert "in processes that were not counted" in top

    cprof = analyze(mixed, "-f", "cprof").stdout
    assert "both: 3 (partly counted: ran in a process that was not counted)\n" in cprof
    assert "not counted): 3 functions: app.c:child_only, app.c:main, app.c:serve\n" in cprof


def test_each_process_apart(mixed):
    assert figures(mixed, "--pid", 100)["both"] == (3, 1e7, False)
    assert figures(mixed, "--pid", 100)["main"] == (0, None, False)
    assert set(figures(mixed, "--pid", 101).values()) == {(None, None, False)}
    assert "processes were not counted" in analyze(mixed, "--pid", 101, "-f", "cprof",
                                                   status=1).stderr

    _, parent, child = analyze(mixed, "-f", "eprof", "--group", "process").stdout.split("****** ")
    assert eprof_rows(parent)["both"] == ("3", "10000.00")
    assert set(eprof_rows(child).values()) == {("-", "-")}


def test_a_module(mixed):
    assert figures(mixed, "--group", "module")["app.c"] == (7, None, True)


def test_no_change_is_taken_from_a_lower_bound(tmp_path, mixed):
    base = Trace(CALLS).sample("main;both", 9).sample("main;parent_only").calls("both", 50)
    base = base.calls("parent_only", 1).write(tmp_path / "base.trace")
    report = analyze(mixed, "--base", base).stdout
    assert re.search(r" - +3\+ +app.c:both\n", report)
    assert re.search(r" \+3 +4 +app.c:parent_only\n", report)


def test_a_counted_process_that_made_no_call(tmp_path):
    found = figures(family().calls("main", 0, pid=101).write(tmp_path / "t.trace"))
    assert (found["both"], found["serve"]) == ((3, 1.1e8, False), (0, None, False))


@pytest.mark.parametrize("recording, partly", [(1, False), (2, True)])
def test_a_process_is_counted_for_one_recording(tmp_path, recording, partly):
    first = family(recording=1).write(tmp_path / "first.trace")
    later = Trace(CALLS, recording=recording, part=1, start=2 * 10**18)
    later = later.sample("both", 1, CHILD).calls("both", 2, pid=101).write(tmp_path / "later.trace")
    assert figures(first, later)["both"][::2] == (5, partly)
    by_process = analyze(first, later, "-f", "eprof", "--group", "process").stdout
    assert (eprof_rows(by_process.split("****** ")[-1])["both"][1] == "-") == partly


def test_an_uncounted_stretch(tmp_path):
    trace = Trace(CALLS).sample("main;early", 5).sample("main;both", 5).sample("main;late", 6)
    trace.calls("both", 2).calls("late", 2).cover("early")
    for name in "early", "both":
        trace.cover(name, False, reason="ran before it was patched")
    path = trace.write(tmp_path / "t.trace")
    found = figures(path)
    assert [found[name] for name in ("early", "both", "late")] == [
        (None, None, True), (2, None, True), (2, 3e6, False)]
    assert eprof_rows(analyze(path, "-f", "eprof", "--group", "process").stdout)["early"] == (
        "-", "-")


def test_many_functions_that_were_not_counted(tmp_path):
    trace = Trace(CALLS).sample("main;f700", 2).sample("main;f9").calls("main", 1)
    for number in range(1200):
        trace.cover(f"f{number}", False, reason="no CFI")
    path = trace.cover("long" * 1000, False, reason="too short").write(tmp_path / "t.trace")
    lines = analyze(path, "-f", "cprof").stdout.splitlines()
    assert "Not counted (no CFI): 1,200 functions, such as app.c:f700, app.c:f9, app.c:f0" in lines
    assert max(map(len, lines)) < 100 and lines[-1] == "--format json names them all."
    assert [each["not_counted"] for each in profile(path)["functions"]].count("no CFI") == 1200
