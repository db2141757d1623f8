"""top, tree, lines, tables, folded, json and rows."""
import json
import math
import os
import random
from collections import Counter

import pytest

from support.programs import ROOT
from support.traces import (CALLERS, CALLS, FORMATS, HASKELL, KERNEL, MILLISECOND, SECOND, START,
                            THROTTLED, WALL, Frame, Thread, Trace, analyze, by_name, folded,
                            profile)


def words(*arguments):
    return [line.split() for line in analyze(*arguments).stdout.split("\n")]


def test_top(shares):
    assert analyze(shares, "--limit", "4", env={"TZ": "UTC"}).stdout == (
        "app on host, 1.00 s from 2026-03-01 00:00:00\n"
        "1,000 samples at 1,000 Hz: 1.00 s on the CPU, in 3 threads of 2 processes\n"
        "0 lost, 0% truncated, 0% unnamed\n"
        "\n"
        "Your code, charged with the libraries, runtime and kernel below it:\n"
        "CHARGED  TOTAL        95%    TIME  CALLS  uS/CALLS  FUNCTION            SPENT IN\n"
        "  60.0%  60.0%  56.9-63.0  600 ms     20  30000.00  app.c:large    67%  itself\n"
        "  30.0%  30.0%  27.2-32.9  300 ms     30  10000.00  app.c:medium  100%  itself\n"
        "  10.0%  10.0%   8.3-12.0  100 ms  4,000     25.00  app.c:small   100%  itself\n"
        "\n"
        "All code:\n"
        "  OWN  TOTAL    OWN 95%  OWN TIME  CALLS  uS/CALLS  FUNCTION\n"
        "40.0%  60.0%  37.0-43.1    400 ms     20  20000.00  app.c:large\n"
        "30.0%  30.0%  27.2-32.9    300 ms     30  10000.00  app.c:medium\n"
        "20.0%  20.0%  17.6-22.6    200 ms      -         -  libc.so.6:memcpy\n"
        "10.0%  10.0%   8.3-12.0    100 ms  4,000     25.00  app.c:small\n"
        "3 more functions; --limit 0 shows all.\n"
        "100% of app.c:large is for app.c:left; -f callers shows more.\n")
    assert ["0.0%", "100.0%", "99.6-100.0", "1.00", "s", "0", "-", "app.c:main"] in words(
        shares, "--sort", "total")
    assert ["10.0%", "100", "ms", "worker-1", "(thread", "101)"] in words(shares, "--group=thread")


def test_top_points_an_idle_program_to_wall_time(tmp_path):
    idle = Trace().sample("main", 10).at(2 * SECOND).write(tmp_path / "t.trace")
    assert "kiri-sampled --wall" in analyze(idle).stdout
    lossy = Trace().sample("main", 10).loss(THROTTLED, 1900).at(2 * SECOND).write(idle)
    assert "--wall" not in analyze(lossy).stdout


def test_intervals_hold_the_true_share_95_times_in_100():
    chance, functions, samples = random.Random(1), 1000, 50000
    counts = Counter(chance.randrange(functions) for _ in range(samples))
    report = profile("-", "--unit", "samples",
                     input="".join(f"f{name} {count}\n" for name, count in counts.items()))
    held = sum(low <= 100 / functions <= high
               for low, high in (function["own"]["interval"] for function in report["functions"]))
    assert abs(held - 950) < 3 * math.sqrt(functions * 0.95 * 0.05)


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"cprof", "tables", "waits"}))
def test_no_samples(tmp_path, name):
    result = analyze(Trace().at(SECOND).write(tmp_path / "t.trace"), "-f", name)
    assert "There are no samples" in result.stdout + result.stderr


def test_tree(tmp_path):
    trace = Trace(CALLS | CALLERS).sample("main;a;leaf", 50).sample("main;b;leaf", 20)
    trace.sample("main;b;b;b", 25).sample("main;b;b;leaf", 5).calls("leaf", 80).calls("a", 1)
    trace.calls("leaf", 60, "a").calls("leaf", 20, "b").calls("a", 1, "main")
    report = analyze(trace.write(tmp_path / "t.trace"), "-f", "tree").stdout
    assert report.split("\n\n", 1)[1] == (
        "COST CENTRE  MODULE  SRC  entries  %time\n"
        "\n"
        "leaf         app.c   -         80   75.0\n"
        "b            app.c   -          -   25.0\n"
        "\n\n"
        "                                        individual  inherited\n"
        "COST CENTRE  MODULE  SRC  no.  entries       %time      %time\n"
        "\n"
        "main         app.c   -      1        -         0.0      100.0\n"
        " a           app.c   -      2        1         0.0       50.0\n"
        "  leaf       app.c   -      3       60        50.0       50.0\n"
        " b           app.c   -      4        -        25.0       50.0\n"
        "  leaf       app.c   -      5       20        25.0       25.0\n")


def test_tree_shows_no_entries_that_it_cannot_place(tmp_path):
    trace = Trace(CALLS).sample("main;a;leaf").sample("main;b;leaf").calls("leaf", 80)
    rows = words(trace.write(tmp_path / "t.trace"), "-f", "tree")
    assert [row[4] for row in rows if len(row) == 7 and row[0] == "leaf"] == ["-", "-"]


@pytest.mark.parametrize("features", [CALLS, CALLS | CALLERS])
def test_entries_include_recursive_calls(tmp_path, features):
    trace = Trace(features).sample("main;fib;fib").calls("fib", 177)
    trace.calls("fib", 1, "main").calls("fib", 176, "fib")
    rows = words(trace.write(tmp_path / "t.trace"), "-f", "tree")
    assert [row[4] for row in rows if len(row) == 7 and row[0] == "fib"] == ["177"]


def test_lines_asks_for_no_debug_information_of_the_kernel(tmp_path):
    trace = Trace().sample([Frame("f", file="f.c", line=1), Frame("read", "kernel", kind=KERNEL)])
    assert "has no line" not in analyze(trace.write(tmp_path / "t.trace"), "-f", "lines").stdout


def test_lines(tmp_path):
    source, fifo = tmp_path / "app.c", tmp_path / "fifo.c"
    source.write_bytes(b"\xef\xbb\xbf\tfirst();\r\n  second(\x1b);\r\n")
    os.utime(source, (0, 0))
    os.mkfifo(fifo)

    def at(line, file=source):
        return Frame("f", file=str(file), line=line)

    trace = Trace().sample([at(1), at(1), at(2)], 50).sample([at(1)], 20).sample([at(9)], 15)
    path = trace.sample([at(1, fifo)], 10).sample("bare", 5).write(tmp_path / "t.trace")
    assert words(path, "-f", "lines")[5:10] == [
        ["50.0%", "50.0%", "app.c:2", "f", "second(\\x1b);"],
        ["20.0%", "70.0%", "app.c:1", "f", "first();"],
        ["15.0%", "15.0%", "app.c:9", "f"],
        ["10.0%", "10.0%", "fifo.c:1", "f"],
        ["5.0%", "5.0%", "-", "app.c:bare"]]
    assert "5.0% of the time has no line" in analyze(path, "-f", "lines").stdout
    assert "newer than the recording" not in analyze(path, "-f", "lines").stdout
    os.utime(source, (0, START // SECOND + 60))
    assert "newer than the recording" in analyze(path, "-f", "lines").stdout


def cost_table(trace, second):
    return trace.table("calls.c:cost/2", [("left", 0, 20000 * second, 25 * second),
                                          ("right", 1, 20000 * second, 175 * second)])


def test_tables(tmp_path):
    trace = cost_table(Trace().sample("f", 4000), 4).table("idle/1", [("x", 0, 0, 0)])
    trace.table("full/1", [("x", 0, 100, 10)], capacity=10, unplaced=40)
    trace.table("stacks", [("", 0, 1000, 10, 1, 1990, 12, 2, 192, 384)], internal=True)
    trace.write(tmp_path / "t.trace")
    assert "stacks" not in analyze(tmp_path, "-f", "tables").stdout
    report = analyze(tmp_path, "-f", "tables", "--limit", 0).stdout.split("\n\n")
    assert report[1].startswith(
        "calls.c:cost/2\n"
        "                 LOOKUPS  OLD CALLS       %  NEW CALLS      %\n"
        "  table           80,000     79,300  99.12%        700  0.88%\n"
        "  step 1: left    80,000     79,900  99.88%        100  0.12%\n"
        "  step 2: right   80,000     79,300  99.12%        700  0.88%\n"
        "  Results were not compared, so nothing shows that a cache would be right.\n"
        "  No verdict: right is a pointer, compared by address and not by what it points to.\n")
    assert "full at 10 entries: 40 lookups" in report[2] and "at least 50 of 100" in report[2]
    assert report[3] == "idle/1\n  No lookups."
    assert report[4].startswith("The profiler's own hash tables")
    assert "1,990 for duplicates, 12 for new keys" in report[5]
    assert "Resizes: 2, with 192 old and 384 new entries" in report[5]


@pytest.mark.parametrize("flags, seconds", [("", 4), ("--from 1 --to 3", 2), ("--from 2", 2),
                                            ("--to 1.5", 1)])
def test_tables_give_the_growth_in_the_selected_time(tmp_path, flags, seconds):
    for part in range(2):
        trace = Trace(recording=1, part=part, start=START + 2 * part * SECOND)
        for second in range(3):
            cost_table(trace.at(second * SECOND), 2 * part + second)
        trace.write(tmp_path / f"{part}.trace")
    [table] = profile(tmp_path, *flags.split())["tables"]
    assert (table["lookups"], table["new"]) == (20000 * seconds, 175 * seconds)


AWKWARD_NAMES = ["a;b", "a\\x3bb", "a b 1", " a", "a ", "a", "# a", "a\nb", "a\tb", "\x1b[2J",
                 b"\xff", "\\xff", "\u202e", "<b>&\"'", "形態素", "x" * 5000 + "1",
                 "x" * 5000 + "2", "%s%n"]


def test_any_name_stays_text_and_distinct(tmp_path):
    trace = Trace(CALLS | WALL, target="\x1b]0;x\a", host=b"\xfe").note("\x1b[2J")
    for count, name in enumerate(AWKWARD_NAMES, 1):
        trace.sample([Frame(name)], count, Thread(name=name)).calls(Frame(name), count)
        trace.table(name, [(name, 1, 1, 1)])
    path = trace.write(tmp_path / "t.trace")

    stacks = folded(path)
    assert sorted(stacks.values()) == list(range(1, len(AWKWARD_NAMES) + 1))
    assert not any(";" in stack for stack in stacks)
    assert folded("-", input=analyze(path, "-f", "folded").stdout) == stacks
    assert len({function["label"] for function in profile(path)["functions"]}) == len(stacks)
    for name in set(FORMATS) - {"pprof"}:
        result = analyze(path, "-f", name, "--group", "process", text=False)
        assert not set((result.stdout + result.stderr).decode()) & set("\x1b\a\u202e"), name


def test_functions_of_one_name_stay_apart(tmp_path):
    trace = Trace().sample([Frame("init", object="/lib/a.so")], 1)
    trace.sample([Frame("init", object="/lib/b.so", file="/src/x/app.c")], 2)
    trace.sample([Frame("init", object="/lib/b.so", file="/src/y/app.c")], 4)
    path = trace.sample([Frame("init", "kernel", "kernel", KERNEL)], 8).write(tmp_path / "t.trace")
    assert {f["label"]: f["own"]["samples"] for f in profile(path)["functions"]} == {
        "app.c:init (a.so)": 1, "app.c:init (b.so) (/src/x/app.c)": 2,
        "app.c:init (b.so) (/src/y/app.c)": 4, "kernel:init": 8}
    assert folded(path) == {"init": 1, "app.c:init (b.so) (/src/x/app.c)": 2,
                            "app.c:init (b.so) (/src/y/app.c)": 4, "init_[k]": 8}
    assert folded(path, "--focus", "app.c:init (a.so)") == {"init": 1}


def test_json_is_as_documented(tmp_path, shares):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    table = Trace().table("t", [("", 0, 1, 1, 0, 0, 0, 0, 0, 0)]).write(tmp_path / "t.trace")
    report = profile(shares, "--base", shares)
    manual = (ROOT / "docs/json.md").read_text()
    assert not [key for key in keys([report, profile(table)]) if f"`{key}`" not in manual]

    functions = {function["id"]: function["name"] for function in report["functions"]}
    edges = {(functions.get(edge["caller"]), functions[edge["callee"]]): edge
             for edge in report["edges"]}
    assert edges["left", "small"]["calls"] == 4000 and edges["large", "memcpy"]["calls"] is None
    assert edges[None, "main"]["total"]["time"] == SECOND
    assert sum(node["own"] for node in report["nodes"]) == SECOND
    assert by_name(report)["main"]["calls"] == 0 and by_name(report)["memcpy"]["calls"] is None


def test_rows_come_back_exactly(tmp_path):
    chance, trace = random.Random(1), Trace(WALL, start=START + SECOND // 2)
    for _ in range(200):
        trace.sample([Frame(chance.choice(AWKWARD_NAMES[:8]))] * chance.randint(1, 2), 9,
                     Thread(tid=chance.randint(1, 3)), chance.randint(900000, 1100000))
    path = trace.sample("sleep", weight=3 * SECOND + 7, waiting=True).write(tmp_path / "t.trace")
    rows = [json.loads(line) for line in analyze(path, "-f", "rows").stdout.splitlines()]

    assert len({(row["time"], row["stack"]) for row in rows}) == len(rows)
    assert {(row["host"], row["pid"], row["process"]) for row in rows} == {("host", 100, "app")}
    assert sum(row["samples"] for row in rows) == 1801
    waits = {row["time"] - START // SECOND: row["waiting"] for row in rows if row["waiting"]}
    assert list(waits) == [2, 3, 4, 5] and waits[3] == 1000 * MILLISECOND

    def times(report):
        return {f["name"]: (f["own"]["time"], f["total"]["time"]) for f in report["functions"]}

    text = "".join(f"{row['stack']} {row['weight']}\n" for row in rows)
    assert times(profile("-", "--unit", "ns", input=text)) == times(profile(path))


def test_haskell_functions_known_only_by_address_are_unnamed(tmp_path):
    trace = Trace().sample([Frame("unexported+0x409838", "Main", kind=HASKELL)], 22)
    trace.sample([Frame("unexported", "Main", kind=HASKELL)], 78).write(tmp_path / "t")
    text = analyze(tmp_path / "t").stdout
    assert "22.0% unnamed" in text and " -g" in text and "dbgsym" not in text
    stacks = analyze(tmp_path / "t", "-f", "folded").stdout
    assert "22.0% unnamed" in analyze("-", input=stacks).stdout
