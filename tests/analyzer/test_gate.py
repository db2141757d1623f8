"""--fail-over fails for a regression, and not for a slower machine, chance or an improvement."""
import itertools
import json
import random
from collections import Counter

import pytest

from support.recording import CASES, build, record
from support.traces import CALLS, Metric, Trace, analyze

USUAL = {"main;parse": 100, "main;solve": 600, "main;print": 300}
WORSE = {**USUAL, "main;parse": 300}


@pytest.fixture
def gate(tmp_path):
    """Takes a run or a list of runs for each side, and returns what regressed."""
    numbers = itertools.count()

    def write(run):
        path = tmp_path / str(next(numbers))
        if isinstance(run, Trace):
            return run.write(path)
        path.write_text("".join(f"{stack} {count}\n" for stack, count in run.items()))
        return path

    def judge(base, now, *flags):
        base, now = (side if isinstance(side, list) else [side] for side in (base, now))
        result = analyze("-f", "json", "--unit=samples", "--fail-over=5%", *flags,
                         *(f"--base={write(run)}" for run in base), *map(write, now), status=None)
        found = json.loads(result.stdout)["gate"]["regressions"]
        assert result.returncode == (3 if found else 0)
        return [(row["label"], row["kind"]) for row in found]
    return judge


def scaled(run, factor):
    return {stack: round(count * factor) for stack, count in run.items()}


@pytest.mark.parametrize("factor", [0.4, 1, 2.5])
def test_with_one_run_only_shares_count(gate, factor):
    assert gate(USUAL, scaled(USUAL, factor)) == []
    assert gate(USUAL, scaled(WORSE, factor)) == [("parse", "share")]
    assert gate({"a": 100, "b": 900}, scaled({"a": 250, "b": 750}, factor)) == [("a", "share")]
    assert gate(USUAL, scaled(WORSE, factor), "--fail-over=20") == []


@pytest.mark.parametrize("factor", [0.5, 1, 1.5])
def test_an_improvement_is_no_regression_of_the_rest(gate, factor):
    better = {**USUAL, "main;solve": 150}
    assert gate(USUAL, scaled(better, factor)) == []
    assert gate(USUAL, scaled({**better, "main;parse": 400}, factor)) == [("parse", "share")]


def test_most_functions_may_regress_at_once(gate):
    assert sorted(gate({"a": 200, "b": 200, "c": 600}, {"a": 600, "b": 600, "c": 600})) == [
        ("a", "share"), ("b", "share")]


def test_a_caller_of_many_small_functions_is_found(gate):
    def run(count):
        return {"main;solve": 900, **{f"main;parse;step{i}": count for i in range(20)}}
    assert gate(run(5), run(15)) == gate(run(5), scaled(run(15), 0.4)) == [("parse", "share")]


def test_a_renamed_function_is_no_regression_but_a_new_one_is(gate):
    assert gate(USUAL, {stack.replace("solve", "find"): n for stack, n in USUAL.items()}) == []
    assert gate(USUAL, {**USUAL, "main;log": 200}) == [("log", "share")]


def test_with_several_runs_times_count_by_their_spread(gate):
    def runs(*factors, run=USUAL):
        return [scaled(run, 4 * factor) for factor in factors]
    steady = runs(0.99, 1, 1.01)
    assert gate(steady, runs(1.29, 1.3, 1.31))[-1] == ("[whole program]", "amount")
    assert gate(runs(0.6, 1, 1.4), runs(0.9, 1.3, 1.7)) == []
    assert gate(steady, runs(1, 1.01, 0.99, 1, 1)) == []
    assert gate(steady, runs(1.03, 1.03, 1.03)) == []
    assert gate(runs(0.5, 2), runs(0.6, 1.5, run=WORSE)) == [("parse", "share")]
    assert gate(runs(1, 1.01, 0.99, run={"a": 100, "b": 900}),
                runs(1, 1.01, 0.99, run={"a": 100, "b": 300})) == []


def test_the_files_of_one_recording_are_one_run(gate):
    def files(count, recordings):
        return [Trace(recording=recording, part=part).sample("main", count + part)
                for part, recording in enumerate(recordings)]
    assert gate(files(1000, [1, 1, 1]), files(2000, [2, 2, 2])) == []
    assert gate(files(1000, [1, 2, 3]), files(2000, [4, 5, 6]))


def test_calls_are_exact(gate):
    def run(lookups, setups=1):
        trace = Trace(CALLS).sample("main", 500).calls("main", 1)
        return trace.calls("look_up", lookups).calls("set_up", setups)
    assert gate(run(10000), run(10600)) == [("app.c:look_up", "calls")]
    assert gate(run(10000), run(10400, setups=2)) == []
    assert gate(run(10000), [run(10000), run(10000)]) == []


def test_bytes_do_not_depend_on_the_machine(gate):
    def run(count):
        return Trace(metrics=[Metric("allocated")]).amount("allocated", "main;grow", 4096, count)
    assert ("app.c:grow", "amount") in gate(run(2000), run(3000), "--metric=allocated")
    assert gate(run(2000), run(2050), "--metric=allocated") == []


def test_chance_raises_few_alarms_and_hides_no_regression(gate):
    generator = random.Random(1)

    def run(weight):
        stacks = ["main;parse", *(f"main;stage{i % 3};f{i}" for i in range(9))]
        samples = generator.randint(400, 900)
        return Counter(generator.choices(stacks, [weight] + [10] * 9, k=samples))
    assert sum(bool(gate(run(10), run(10))) for _ in range(40)) <= 1
    assert all(("parse", "share") in gate(run(10), run(30)) for _ in range(20))


def test_what_a_person_reads(tmp_path):
    (tmp_path / "old").write_text("main;a 10\nmain;b 90\n")
    flags = "-", "--base", tmp_path / "old", "--fail-over", "5%"
    failed = analyze(*flags, "--unit=samples", input="main;a 50\nmain;b 50\n", status=3)
    assert failed.stdout.splitlines()[-1].split() == "own share 10.0% 50.0% +40.0% a".split()
    assert failed.stderr == "kiri-analyze: regression of more than 5% in a\n"
    assert "With so few samples" in failed.stdout
    passed = analyze(*flags, input="main;a 4\nmain;b 36\n").stdout
    assert "No regression of more than 5%" in passed and "chance is not allowed for" in passed
    assert "no samples" in analyze(*flags, input="main 0\n", status=1).stderr
    analyze(*flags, "-o", tmp_path / "change.svg", input="main;a 50\nmain;b 50\n", status=3)
    assert "<svg" in (tmp_path / "change.svg").read_text()


def test_misuse():
    assert "needs --base" in analyze("--fail-over=5", status=2).stderr
    for value in "-5", "", "5s", "nan":
        assert "needs a percentage" in analyze("--base=x", "--fail-over", value, status=2).stderr


def test_recordings(tmp_path):
    program = build("shares.c", tmp_path)
    old, same = (record(tmp_path, "--", program, rounds, name=rounds) for rounds in "32")
    slower = tmp_path / "slower.c"
    slower.write_text((CASES / "shares.c").read_text().replace("0.02", "0.06"))
    new = record(tmp_path, "--", build(slower, tmp_path, name="shares"), 3)
    analyze(same, "--base", old, "--fail-over=5%")
    assert "shares:small" in analyze(new, "--base", old, "--fail-over=5%", status=3).stderr
