"""What the counts of folded stacks mean: periods or samples, in one column or two."""
from pathlib import Path

import pytest

from support.traces import MILLISECOND, Frame, Trace, analyze, by_name, folded, profile

SAMPLES = Path(__file__).parent / "samples"
BEFORE, AFTER = SAMPLES / "periods-before.folded", SAMPLES / "periods-after.folded"
PERIOD = 10101010


def changes(*arguments, **options):
    return {row["label"]: (row["own"]["base"], row["own"]["now"])
            for row in profile(*arguments, **options)["changes"]}


def test_periods_get_no_interval_and_no_verdict():
    report = profile(AFTER, "--base", BEFORE)
    assert {(f["own"]["interval"], f["own"]["samples"]) for f in report["functions"]} \
        == {(None, None)}
    assert {(row["own"]["margin"], row["own"]["significant"]) for row in report["changes"]} \
        == {(None, None)}
    text = analyze(AFTER, "--base", BEFORE).stdout
    assert "unknown sampling error" in text and "--unit samples" in text and "beyond" not in text
    assert "999,999,990 samples" not in analyze(AFTER).stdout
    assert "may be sampling error" in analyze(AFTER, "--base", BEFORE, "-f", "flamegraph").stdout
    assert '"interval":' not in analyze(AFTER, "-f", "html").stdout


def test_the_same_runs_as_samples_are_within_sampling_error(tmp_path):
    for path in BEFORE, AFTER:
        (tmp_path / path.name).write_text(
            "".join(f"{stack} {count // PERIOD}\n" for stack, count in folded(path).items()))
    report = profile(tmp_path / AFTER.name, "--base", tmp_path / BEFORE.name, "--unit", "Samples")
    assert report["summary"]["recorded"]["samples"] == 99
    assert {row["own"]["significant"] for row in report["changes"]} == {False}
    assert by_name(report)["a"]["own"]["interval"] == pytest.approx([44.8, 64.0], abs=0.1)


def test_two_columns_are_before_and_after():
    path = SAMPLES / "two-columns.folded"
    assert changes(path) == {"parse": (14, 20), "render": (30, 28), "main": (0, 0)}
    assert "44 before, 48 now" in analyze(path).stdout
    assert "parse (20, 41.67%, base 14)" in analyze(path, "-f", "flamegraph").stdout
    result = analyze(path, "-f", "folded")
    assert result.stdout == "main;parse 20\nmain;render 28\n"
    assert "only the counts after" in result.stderr


def test_two_columns_as_people_save_them():
    text = "\ufeff# diff\r\n\r\nmain;job 7\t900\t100\r\ngone  5  0 \r\nnew 0 6.0\r\n 1 2\r\n"
    assert changes("-", input=text) == {"job 7": (900, 100), "gone": (5, 0), "new": (0, 6),
                                        "[unknown]": (1, 2), "main": (0, 0)}
    assert changes("-", "--focus", "gone", input=text) == {"gone": (5, 0)}
    assert profile("-", "--unit", "samples", input=text)["change"]["significant"]
    assert "line 3 ends in 0.5" in analyze("-", input="a 1 1\n\nb 0.5 1\n", status=1).stderr


def test_a_name_may_end_in_a_number():
    result = analyze("-", "-f", "folded", input="job 1 20\njob 2 30\nmain 4\n")
    assert result.stdout == "job 1 20\njob 2 30\nmain 4\n" and "not all do" in result.stderr
    assert not analyze("-", "-f", "folded", input="job 1 20\nidle 3\nmain 4\n").stderr


def test_our_own_output_never_reads_as_two_columns(tmp_path):
    trace = Trace().sample([Frame("job 1")], 3).sample([Frame("job 2")], 4).write(tmp_path / "t")
    report = profile("-", input=analyze(trace, "-f", "folded").stdout)
    assert {name: f["own"]["time"] for name, f in by_name(report).items()} \
        == {"job 1": 3, "job 2": 4}


@pytest.mark.parametrize("arguments, cause", [
    ([AFTER], "other inputs"), (["--base", AFTER], "--base"),
    (["-f", "flamegraph", "--limit", "1"], "--limit")])
def test_two_columns_are_a_whole_comparison(arguments, cause):
    assert cause in analyze(SAMPLES / "two-columns.folded", *arguments, status=1).stderr


def test_thinned_samples_count_by_their_weight(tmp_path):
    trace = Trace().sample("main;shallow", 400).sample("main;deep", 100, weight=4 * MILLISECOND)
    assert folded(trace.write(tmp_path / "t")) == {"main;shallow": 400, "main;deep": 400}
