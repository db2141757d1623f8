"""The flags that narrow or regroup a profile."""
import os
import random
from collections import Counter

import pytest

from support.traces import (BEAM, CALLS, FORMATS, HASKELL, JAVA, JAVASCRIPT, MILLISECOND, PYTHON,
                            SECOND, WALL, Frame, Thread, Trace, analyze, by_name, folded, profile)


@pytest.mark.parametrize("flags, stacks", [
    ("--cost-centre left --cost-center right", {"left": 700, "right": 300}),
    ("--cost-centre l*", {"left;large": 600, "left": 100, "[other]": 300}),
    ("--cost-centre libc.so.6:*", {"memcpy": 200, "[other]": 800}),
    ("--focus small --focus app:medium", {"main;left;small": 100, "main;right;medium": 300}),
    ("--focus left --ignore large", {"main;left;small": 100}),
    ("--thread worker-*", {"main;left;small": 100}),
    ("--thread 101 --thread child", {"main;left;small": 100, "main;right;medium": 300}),
    ("--pid 200", {"main;right;medium": 300}),
    ("--from 650.5ms --to 0.8005", {"main;left;small": 50, "main;right;medium": 100}),
    ("--group module", {"app.c": 800, "app.c;libc.so.6": 200}),
    ("--group process --cost-centre left",
     {"app (pid 100);left": 700, "child (pid 200);[other]": 300}),
    ("--group thread --pid 100 --cost-centre main",
     {"app (thread 100);main": 600, "worker-1 (thread 101);main": 100}),
    ("--limit 2", {"main;left;large": 400, "main;right;medium": 300, "[other]": 300}),
    ("--per 10 --cost-centre left", {"left": 70, "[other]": 30}),
])
def test_flag(shares, flags, stacks):
    assert folded(shares, *flags.split()) == stacks


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"tables", "pprof", "waits", "stalls"}))
def test_selection_applies_to_every_format(shares, name):
    flags = "--pid 100 --from 0 --to 1 --cost-centre l* --group process --sort total --limit 9"
    report = analyze(shares, "--format", name, *flags.split()).stdout
    assert "large" in report
    assert not {"medium", "memcpy", "app.c:small"} & set(report.replace(";", " ").split())


@pytest.mark.parametrize("seed", range(3))
def test_random_selections_match_a_plain_model(tmp_path, seed):
    chance = random.Random(seed)
    trace, samples = Trace(), []
    for index in range(300):
        stack = [Frame(chance.choice("abcdef"), inlined=depth > 0 and chance.random() < 0.3)
                 for depth in range(chance.randint(1, 7))]
        samples.append((stack, chance.randint(1, 5)))
        trace.sample(*samples[-1], Thread(tid=chance.randint(1, 4)))
        if index % 100 == 99:
            trace.reset()
    path = trace.write(tmp_path / "t.trace")

    focus, ignore, *centres = chance.sample("abcdef", 5)
    for inline in "--inline", "--no-inline":
        expected, totals = Counter(), Counter()
        for stack, count in samples:
            names = [frame.name for frame in stack]
            kept = [frame.name for frame in stack if frame.name in centres
                    and (inline == "--inline" or not frame.inlined)] or ["[other]"]
            if focus in names and ignore not in names:
                expected[";".join(kept)] += count
                totals.update(dict.fromkeys(kept, count))
        flags = [path, inline, "--focus", focus, "--ignore", ignore,
                 *(f"--cost-centre={centre}" for centre in centres)]
        assert folded(*flags) == expected
        assert {f["name"]: f["total"]["samples"] for f in profile(*flags)["functions"]} == totals


@pytest.mark.parametrize("flags, message", [
    ("--focus lrage", "'lrage' matches no function in the profile"),
    ("--cost-centre Medum", "did you mean app.c:medium?"),
    ("--focus memcp", "did you mean libc.so.6:memcpy?"),
    ("--thread worker", "did you mean worker-1?"),
    ("--cost-centre left,right", "repeat the option"),
    ("--focus small -f cprof", "cannot write cprof: calls are not counted by stack"),
    ("--pid 7", "--group process lists them"),
    ("--from 5m", "the recording runs for 1.00 s"),
    ("--from 2 --to 1", "--from must come before --to"),
    ("--time waiting", "kiri-sampled --wall"),
])
def test_selecting_nothing_is_explained(shares, flags, message):
    result = analyze(shares, *flags.split(), status=1)
    assert message in result.stderr and not result.stdout
    assert result.stderr.count("\n") == 1


def test_a_limit_on_stacks_says_what_it_moved(shares):
    assert "--limit charged 30.0% of the time" in analyze(shares, "-f", "html", "--limit=2").stdout
    assert not analyze(shares, "-f", "folded", "--limit=4").stderr


def test_one_miss_among_matches_is_a_warning(shares):
    result = analyze(shares, "-f", "folded", "--focus=small", "--focus=rihgt", "--ignore=z")
    assert result.stdout == "main;left;small 100\n"
    assert "--focus 'rihgt' matches no" in result.stderr and "--ignore 'z'" in result.stderr


def test_inline_frames_are_hidden_where_calls_are_shown(tmp_path):
    trace = Trace(CALLS).sample(["outer", Frame("inner", inlined=True)], 8).sample("outer", 2)
    path = trace.calls("outer", 10).write(tmp_path / "t.trace")
    assert folded(path) == {"outer;inner": 8, "outer": 2}
    assert "inner" not in analyze(path, "-f", "eprof").stdout
    assert "add --inline" in analyze(path, "-f", "eprof", "--cost-centre=inner", status=1).stderr

    shown = analyze(path, "-f", "eprof", "--inline")
    assert "inner" in shown.stdout and "Calls are not shown" in shown.stderr
    outer = by_name(profile(path))["outer"]
    assert (outer["own"]["samples"], outer["time_per_call"]) == (2, MILLISECOND)


def test_names_match_as_their_language_writes_them(tmp_path):
    connect = Frame("connect/2", "Elixir.Demo", kind=BEAM)
    insert = Frame("insert", "Data.Map", kind=HASKELL)
    path = Trace().sample([connect], 2).sample([insert], 3).write(tmp_path / "t.trace")
    for glob in "'Elixir.Demo':connect/2", "Elixir.Demo:*", "connect/*":
        assert folded(path, "--focus", glob) == {"'Elixir.Demo':connect/2": 2}
    for glob in "Data.Map.insert", "Data.Map.*", "Data.Map:*", "insert":
        assert folded(path, "--focus", glob) == {"Data.Map.insert": 3}


@pytest.mark.parametrize("frame, kind, label, globs", [
    (Frame("Cart.total", "shop.cart", kind=PYTHON), "python", "shop.cart.Cart.total",
     ["shop.*", "Cart.total", "shop.cart:*", "*.total"]),
    (Frame("total", "com.shop.Cart", kind=JAVA), "java", "com.shop.Cart.total",
     ["com.shop.*", "total", "Cart.total", "Cart.*"]),
    (Frame("total", "cart.js", kind=JAVASCRIPT), "javascript", "cart.js:total",
     ["total", "cart.js:*"]),
])
def test_managed_languages_have_whole_names(tmp_path, frame, kind, label, globs):
    path = Trace().sample([frame], 2).sample(["other"], 3).write(tmp_path / "t.trace")
    for glob in [label, *globs]:
        assert folded(path, "--focus", glob) == {label: 2}
    assert by_name(profile(path))[frame.name]["kind"] == kind
    assert label in analyze(path).stdout


@pytest.mark.parametrize("flags, calls", [
    ("", 4000), ("--pid 100", 4000), ("--group process", 4000), ("--cost-centre small", 4000),
    ("--from 0 --to 1", 4000), ("--per 40", 100), ("--per 100000", 1), ("--focus small", None),
    ("--ignore large", None), ("--thread worker-1", None), ("--group thread", None),
    ("--from 0.5", None),
])
def test_calls_are_absent_where_a_selection_cannot_apply(shares, flags, calls):
    report = profile(shares, *flags.split())
    assert by_name(report)["small"]["calls"] == calls
    assert ("Calls are not shown" in "".join(report["summary"]["warnings"])) == (calls is None)


def test_calls_follow_a_window_of_whole_seconds(tmp_path):
    trace = Trace(CALLS).sample("f", 4000)
    for second in range(4):
        trace.calls("f", 10**second, since=second * 1002 * MILLISECOND,
                    until=(second + 1) * 1002 * MILLISECOND)
    report = profile(trace.write(tmp_path / "t.trace"), "--from", "1", "--to", "3")
    assert by_name(report)["f"]["calls"] == 110
    assert "differs from the selected time by 8.00 ms" in report["summary"]["warnings"][0]


def test_per_pass_keeps_the_time_per_call(shares):
    small = by_name(profile(shares, "--per", "100000"))["small"]
    assert (small["own"]["time"], small["time_per_call"]) == (1000, 25000)
    assert "[     25.00]" in analyze(shares, "-f", "eprof", "--per", "100000").stdout


def test_a_pass_shorter_than_a_period_is_not_folded_into_nothing(shares):
    result = analyze(shares, "-f", "folded", "--per", "100000", status=1)
    assert "periods of 1.00 ms, and the selected time is only 10.0 us" in result.stderr


def test_waiting_is_weighed_and_cut_to_the_window(tmp_path):
    trace = Trace(WALL).sample("main;work", 250)
    trace.sample("main;poll", 500, weight=MILLISECOND // 2, waiting=True)
    path = trace.sample("main;sleep", weight=SECOND // 2, waiting=True).write(tmp_path / "t.trace")
    assert folded(path) == {"main;work": 250, "main;poll": 250, "main;sleep": 500}
    assert folded(path, "--time", "cpu") == {"main;work": 250}
    assert folded(path, "--time", "Waiting") == {"main;poll": 250, "main;sleep": 500}
    assert folded(path, "--from", "600ms", "--to", "700ms") == {"main;sleep": 100}


@pytest.mark.parametrize("start, end", [
    ("09:00:01", "09:00:02"),
    ("2026-03-01 09:00:01", "09:00:02.000"),
    ("2026-03-01T00:00:01Z", "2026-02-28 19:00:02-05:00"),
    ("@1772323201", "2S"),
])
def test_clock_times(tmp_path, start, end):
    trace = Trace().sample("a", 999).sample("b", 1000).sample("c", 1000)
    assert folded(trace.write(tmp_path / "t.trace"), "--from", start, "--to", end,
                  env={**os.environ, "TZ": "JST-9"}) == {"b": 1000}


def test_a_range_of_the_clock_may_begin_long_before_the_recording(tmp_path):
    path = Trace().sample("a", 999).sample("b", 1000).write(tmp_path / "t.trace")
    tokyo = {**os.environ, "TZ": "JST-9"}
    assert folded(path, "--from", "06:00", "--to", "09:00:01", env=tokyo) == {"a": 999}
    for start, end in ("06:00", "07:00"), ("10:00", "09:00:01"):
        analyze(path, "--from", start, "--to", end, env=tokyo, status=1)


def test_a_time_of_day_may_pass_midnight_but_not_be_ambiguous(tmp_path):
    midnight, utc = 1772323200 * SECOND, {**os.environ, "TZ": "UTC"}
    trace = Trace(start=midnight - SECOND).sample("before", 999).sample("after", 5)
    path = trace.write(tmp_path / "a.trace")
    assert folded(path, "--from", "00:00", env=utc) == {"after": 5}
    assert folded(path, "--from", "23:30", "--to", "0:00", env=utc) == {"before": 999}

    Trace(start=midnight + 90000 * SECOND).sample("later").write(tmp_path / "b.trace")
    assert "give --from and --to a date" in analyze(tmp_path, "--from", "00:00", status=1).stderr
