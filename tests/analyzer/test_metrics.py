"""--metric: flows and levels other than time, from the trace to every report."""
import json
import math
import random
import re
from collections import Counter

import pytest

from support.known_profiles import memory_trace
from support.traces import (CALLS, EVENTS, FORMATS, LEVEL, MILLISECOND, RING_FULL, SECOND, START,
                            Metric, Thread, Trace, analyze, by_name, folded, profile)

MIB = 2**20
ALLOCATED, LIVE = Metric("allocated"), Metric("live", kind=LEVEL)
FAULTS = Metric("page-faults", EVENTS, period=1)


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    return memory_trace(tmp_path_factory.mktemp("memory") / "memory.trace")


def test_each_metric_has_its_own_stacks_and_losses(memory):
    assert folded(memory) == folded(memory, "--metric", "TIME") == {"main;compute": 2000}
    assert folded(memory, "--metric", "Allocated") == {"main;churn": 30 * MIB,
                                                       "main;leak": 10 * MIB}
    assert folded(memory, "--metric", "live") == {"main;leak": 10 * MIB}
    assert folded(memory, "--metric", "page-faults") == {"main;leak": 2560}
    assert [profile(memory, "--metric", name)["summary"]["lost"]
            for name in ("time", "allocated", "live")] == [0, 3, 0]
    assert "see --metric page-faults" in analyze(memory).stdout


@pytest.mark.parametrize("name, expected", {
    "top": r"40 samples: 40.0 MiB allocated.*OWN BYTES +COUNT +CALLS +BYTES/CALLS"
           r".*30.0 MiB +491,520 +60 +524288.00",
    "eprof": r"BYTES  \[BYTES / CALLS\].*churn +60 +75.00 +31457280  \[ +524288.00\]",
    "fprof": r"are bytes, not milliseconds.*totals, +60,41943040.000,41943040.000",
    "cprof": r"churn: 60",
    "tree": r"%allocated.*churn.* 75.0",
    "lines": r"75.0% .*churn.*100.0% of the allocated bytes have no line",
    "flamegraph": r"churn \(30.0 MiB, 75.00%\)",
    "html": r'\["allocated bytes","40.0 MiB"\]',
    "speedscope": r'"unit":"bytes","startValue":0,"endValue":41943040',
    "callgrind": r"events: Allocated_bytes Calls\nsummary: 41943040 60",
}.items())
def test_reports_speak_the_metrics_unit(memory, name, expected):
    assert re.search(expected, analyze(memory, "--metric", "allocated", "-f", name).stdout, re.S)


def test_json_and_rows(memory):
    report = profile(memory, "--metric", "allocated")
    assert (report["unit"], report["metric"]["kind"]) == ("bytes", "flow")
    assert report["summary"]["selected"] == {"amount": 40 * MIB, "waiting": None, "samples": 40,
                                             "count": 40 * MIB // 64}
    assert by_name(report)["churn"]["amount_per_call"] == MIB / 2
    assert [tuple(metric.values()) for metric in profile(memory)["summary"]["metrics"]] == [
        ("allocated", "bytes", "flow"), ("live", "bytes", "level"),
        ("page-faults", "events", "flow")]

    def rows(metric):
        lines = analyze(memory, "--metric", metric, "-f", "rows").stdout.splitlines()
        return [(row["time"] - START // SECOND, row["stack"], row["weight"], row["metric"])
                for row in map(json.loads, lines)]

    assert rows("allocated") == [(0, "main;churn", 30 * MIB, "allocated"),
                                 (1, "main;leak", 10 * MIB, "allocated")]
    assert rows("live") == [(2, "main;leak", 10 * MIB, "live")]


def test_selections_apply(memory):
    def allocated(*flags):
        return folded(memory, "--metric", "allocated", *flags)

    assert allocated("--from", "1s") == allocated("--thread", "worker") == {"main;leak": 10 * MIB}
    assert allocated("--cost-centre", "main", "--per", "4") == {"main": 10 * MIB}
    assert "25.0% of the allocated bytes to [other]" in analyze(
        memory, "--metric", "allocated", "-f", "folded", "--limit", "1").stderr


def test_a_few_events_a_pass_are_not_rounded_away(tmp_path):
    trace = Trace(metrics=[FAULTS])
    for index in range(100):
        trace.amount("page-faults", f"main;f{index}", 1, count=4, size=1)
    assert folded(trace.write(tmp_path / "t"), "--metric", "page-faults", "--per", "10",
                  "--group", "module") == {"app.c": 40}


def test_comparison(memory, tmp_path):
    base = Trace(metrics=[ALLOCATED]).amount("allocated", "main;churn", MIB, 29)
    flags = [memory, "--metric", "allocated", "--base", base.write(tmp_path / "base")]
    rows = {row["label"]: row["own"] for row in profile(*flags)["changes"]}
    assert (rows["app.c:leak"]["change"], rows["app.c:leak"]["significant"]) == (10 * MIB, True)
    assert (rows["app.c:churn"]["change"], rows["app.c:churn"]["significant"]) == (MIB, False)
    assert "29.0 MiB before, 40.0 MiB now" in analyze(*flags).stdout
    assert "more than the base" in analyze(*flags, "-f", "flamegraph").stdout


def test_folded_output_comes_back_with_its_unit(memory):
    text = analyze(memory, "--metric", "allocated", "-f", "folded").stdout
    assert "40.0 MiB in all" in analyze("-", "--unit", "bytes", input=text).stdout
    assert profile(memory, "--metric", "allocated", "--base", "-", "--unit", "bytes",
                   input=text)["change"]["change"] == 0
    for flags, cause in [(["-", "--metric", "allocated"], "--unit bytes"),
                         (["-", memory, "--unit", "bytes"], "cannot be added to the bytes"),
                         ([memory, "--base", "-", "--unit", "bytes"], "the base's bytes")]:
        assert cause in analyze(*flags, input=text, status=1).stderr


def test_what_was_not_measured_is_not_zero(memory, shares, tmp_path):
    assert "only time, allocated, live, page-faults" in analyze(memory, "--metric", "cycles",
                                                                status=1).stderr
    assert "--time" in analyze(memory, "--metric", "live", "--time", "cpu", status=2).stderr
    summary = profile(memory, shares, "--metric", "allocated")["summary"]
    assert summary["inputs"] == 1 and "1 input that did not record" in summary["warnings"][0]
    idle = Trace(metrics=[ALLOCATED, Metric("later", unit=9)]).sample("f").write(tmp_path / "t")
    assert "no samples of allocated bytes" in analyze(idle, "--metric", "allocated").stdout
    assert "not recorded" in analyze(idle, "--metric", "later", status=1).stderr


def test_intervals_of_sampled_bytes_hold_the_truth(tmp_path):
    """Small allocations are sampled by their bytes, beside a huge one that is always seen."""
    chance, period, functions, trace = random.Random(1), 4096, 400, Trace(metrics=[ALLOCATED])
    huge = 10**9
    trace.amount("allocated", "huge", huge, size=huge)
    for index in range(functions):
        size = chance.choice([256, 2048, 8192])
        seen = -math.expm1(-size / period)
        samples = sum(chance.random() < seen for _ in range(2**18 // size))
        trace.amount("allocated", f"f{index}", round(size / seen), samples, size)
    report = by_name(profile(trace.write(tmp_path / "t"), "--metric", "allocated"))
    truth = 100 * 2**18 / (huge + functions * 2**18)
    held = sum(low <= truth <= high for low, high in
               (report[f"f{index}"]["own"]["interval"] for index in range(functions)))
    assert 0.92 <= held / functions <= 0.98


def test_events_that_were_all_recorded_have_no_sampling_error(memory):
    assert by_name(profile(memory, "--metric", "page-faults"))["leak"]["own"]["interval"] \
        == [100, 100]


def rotated_heap(folder, seed, seconds=9):
    """Writes a recording in files of three seconds. Returns (taken, released, stack, bytes)s."""
    chance, blocks, step = random.Random(seed), [], 50 * MILLISECOND
    for _ in range(150):
        taken = chance.randrange(seconds * SECOND // step) * step
        blocks.append((taken, taken + chance.choice([0, 1, 20, 70, 1000]) * step,
                       f"main;f{chance.randrange(5)}", chance.randrange(1, MIB)))
    for part in range(seconds // 3):
        start = part * 3 * SECOND
        trace = Trace(metrics=[LIVE], recording=seed, part=part, start=START + start)
        for now in range(start, start + 3 * SECOND, step):
            restates = (now - start) % (2 * SECOND) == 0
            trace.at(now - start)
            if restates and now > start:
                trace.reset()
            for taken, released, stack, size in blocks:
                block = {"since": taken - start, "thread": Thread(tid=size % 3)}
                if taken == now or (restates and taken < now <= released):
                    trace.amount("live", stack, size, **block)
                if released == now:
                    trace.amount("live", stack, size, released=True, **block)
        trace.at(3 * SECOND).write(folder / f"{part}.trace")
    return blocks


def held(blocks, since, until):
    sums = Counter()
    for taken, released, stack, size in blocks:
        if since <= taken < until <= released:
            sums[stack] += size
    return sums


@pytest.mark.parametrize("seed", range(3))
def test_a_level_is_what_was_taken_and_not_released(tmp_path, seed):
    blocks, chance = rotated_heap(tmp_path, seed), random.Random(seed)
    assert folded(tmp_path, "--metric", "live") == held(blocks, 0, 9 * SECOND)
    assert folded(tmp_path / "1.trace", "--metric", "live") == held(blocks, 0, 6 * SECOND)
    windows = [sorted(chance.sample(range(0, 9001, 250), 2)) for _ in range(8)]
    for since, until in windows + [(0, 2000), (0, 3000), (3000, 6000)]:
        assert folded(tmp_path, "--metric", "live", f"--from={since}ms", f"--to={until}ms") \
            == held(blocks, since * MILLISECOND, until * MILLISECOND)


def test_levels_of_different_recordings_are_summed(tmp_path):
    for host in "ab":
        Trace(host=host, metrics=[LIVE]).amount("live", "f", MIB).write(tmp_path / f"{host}.trace")
    assert folded(tmp_path, "--metric", "live") == {"f": 2 * MIB}


def test_a_release_that_is_lost_to_damage_leaves_no_leak(tmp_path):
    trace = Trace(metrics=[LIVE]).amount("live", "kept", 5).amount("live", "freed", 7)
    trace.at(SECOND).flush().amount("live", "freed", 7, since=0, released=True)
    trace.at(2 * SECOND).reset().amount("live", "kept", 5, since=0).at(3 * SECOND)
    content = bytearray(trace.write(tmp_path / "t").read_bytes())
    frames = [at for at in range(len(content)) if content.startswith(b"\x28\xb5\x2f\xfd", at)]
    content[frames[2] + 15] ^= 0xff
    (tmp_path / "t").write_bytes(content)
    result = analyze(tmp_path / "t", "--metric", "live", "-f", "folded")
    assert result.stdout == "kept 5\n" and "is damaged" in result.stderr


@pytest.mark.parametrize("kind", range(2))
def test_absurd_figures_and_names_do_no_harm(tmp_path, kind):
    chance, name = random.Random(kind), '1 "</script>\x1b[2J%s'
    shown = name.replace("\x1b", "\\x1b")

    def figure():
        return chance.choice([0, 1, 2**32, 2**57])

    trace = Trace(CALLS, metrics=[Metric(name, kind=kind, period=0)]).table("t", [("", 0, 1, 1)])
    for _ in range(20):
        trace.at(figure()).amount(name, chance.choice("ab"), figure(), size=figure(),
                                  since=chance.choice([-1, 1]) * figure(),
                                  released=chance.random() < 0.3)
    path = trace.loss(RING_FULL, 1, name).write(tmp_path / "t")
    for format in sorted(set(FORMATS) - {"cprof", "pprof", "waits", "stalls"}):
        text = analyze(path, "--metric", shown, "-f", format).stdout
        assert "\x1b" not in text and (format != "html" or '"</script>' not in text)
    assert profile(path, "--metric", shown)["metric"]["name"] == shown
