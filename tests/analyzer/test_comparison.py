"""--base: what changed, and what could be chance."""
import math
import random
from collections import Counter

import pytest

from support.traces import CALLS, MILLISECOND, Frame, Trace, analyze, profile


def changes(*arguments, **options):
    return {row["label"]: row for row in profile(*arguments, **options)["changes"]}


def test_the_slowed_function_comes_first(tmp_path):
    def run(name, slow, steady, calls, extra):
        trace = Trace(CALLS).sample("main;slow", slow).sample("main;steady", steady)
        return trace.sample(f"main;{extra}", 90).calls("slow", calls).write(tmp_path / name)

    old, new = run("old", 200, 2000, 10, "removed"), run("new", 600, 1950, 25, "added")
    rows = [line.split() for line in analyze(new, "--base", old).stdout.split("\n")]
    table = rows[[row[:2] for row in rows].index(["OWN", "CHANGE"]) + 1:]
    assert table[0][:6] + table[0][8:] == ["+400", "ms", "200", "ms", "600", "ms", "+15", "25",
                                           "app.c:slow"]
    assert [(row[0], row[-1]) for row in table[1:4]] == [
        ("+90.0", "app.c:added"), ("-90.0", "app.c:removed"), ("~", "app.c:steady")]

    found = changes(new, "--base", old, "--focus", "removed")
    assert found["app.c:removed"]["own"]["change"] == -90 * MILLISECOND
    assert found["app.c:removed"]["function"] is None


def test_functions_are_recognised_in_another_build(tmp_path):
    def run(name, clone):
        trace = Trace().sample([Frame("f", name, f"/{name}")], 50)
        trace.sample([Frame("g" + clone, "g.c", f"/{name}")], 50)
        for module in "a.c", "b.c":
            trace.sample([Frame("init", module, f"/{name}")], ord(module[0]))
        return trace.write(tmp_path / name)

    found = changes(run("new", ".constprop.0"), "--base", run("old", ""))
    assert len(found) == 4 and not any(row["own"]["change"] for row in found.values())


def test_a_longer_run_is_not_mistaken_for_a_slower_function(tmp_path):
    (tmp_path / "old").write_text("a 1000\nb 3000\n")
    flags = ["-", "--base", tmp_path / "old", "--unit", "samples"]
    assert "No function's share changed" in analyze(*flags, input="a 2000\nb 6000\n").stdout
    assert "No function's share changed" not in analyze(*flags, input="a 2000\nb 3000\n").stdout


def test_runs_that_were_recorded_differently_are_flagged(tmp_path):
    plain = Trace().sample("f").write(tmp_path / "plain")
    counted = Trace(CALLS).sample("f").write(tmp_path / "counted")
    assert "with different --calls" in analyze(counted, "--base", plain).stdout
    assert "with different --calls" not in analyze(counted, "--base", counted).stdout


def test_times_without_samples_are_not_judged(tmp_path):
    (tmp_path / "old").write_text("a 1000\n")
    own = changes("-", "--base", tmp_path / "old", "--unit", "us", input="a 9000\n")["a"]["own"]
    assert (own["change"], own["margin"], own["significant"]) == (8 * MILLISECOND, None, None)


@pytest.mark.unsanitized
def test_false_alarms_stay_within_the_stated_confidence(tmp_path):
    """Pairs of runs of one program, with 100 functions and weights that vary by sample."""
    chance, pairs = random.Random(1), 60
    shares = [1 / rank for rank in range(1, 101)]

    def run(name):
        trace = Trace()
        samples = round(chance.gauss(3000, math.sqrt(3000)))
        for key, count in Counter((function, chance.choice([7, 13])) for function
                                  in chance.choices(range(100), shares, k=samples)).items():
            trace.sample([f"f{key[0]}"], count, weight=key[1] * MILLISECOND // 10)
        return trace.write(tmp_path / name)

    alarms = sum(any(row["own"]["significant"] or row["total"]["significant"]
                     for row in changes(run("new"), "--base", run("old")).values())
                 for _ in range(pairs))
    assert alarms <= 0.05 * pairs
