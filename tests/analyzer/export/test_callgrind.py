"""The callgrind export, as callgrind_annotate reads it."""
import re

import pytest

from support.known_profiles import awkward_trace, memory_trace, phased_trace, random_trace
from support.programs import require, run
from support.traces import MILLISECOND, Frame, Trace, analyze


@pytest.fixture
def annotate(tmp_path):
    def annotate(source, *flags, metric="time", **options):
        analyze("--format", "callgrind", "--output", tmp_path / "out", "--metric", metric, source,
                **options)
        result = run(require("callgrind_annotate"), "--threshold=100", "--show-percs=no",
                     "--auto=no", *flags, tmp_path / "out", cwd=tmp_path)
        assert result.stderr == ""
        return result.stdout
    return annotate


def costs(text):
    """{function: cost} for one event, with the total under None."""
    rows = re.findall(r"^ *([\d,.]+)  "
                      r"(?:PROGRAM TOTALS|.*?(?:\?\?\?|\.c|\\x0a):(.*?)(?: \[.*\])?)$",
                      text, re.MULTILINE)
    return {name or None: int(cost.replace(",", "")) for cost, name in rows if cost not in ".0"}


@pytest.mark.parametrize("seed", range(3))
def test_own_and_total_time_equal_the_truth(annotate, tmp_path, seed):
    truth = random_trace(tmp_path / "t", seed)
    whole = sum(own for own, _ in truth.values()) * MILLISECOND
    assert costs(annotate(tmp_path / "t")) \
        == {None: whole} | {name: own * MILLISECOND for name, (own, _) in truth.items()}
    assert costs(annotate(tmp_path / "t", "--inclusive=yes")) \
        == {None: whole, "[all stacks]": whole} \
        | {name: total * MILLISECOND for name, (_, total) in truth.items()}


def test_waiting_calls_and_losses(annotate, tmp_path):
    trace = phased_trace(tmp_path / "t")
    assert costs(annotate(trace, "--show=Waiting_ns")) \
        == {None: 750 * MILLISECOND, "schedule_[k]": 750 * MILLISECOND}
    assert costs(annotate(trace, "--show=Calls", "--sort=Calls")) \
        == {None: 3013, "copy": 3000, "never_sampled": 9, "parse": 4}
    callers = annotate(trace, "--tree=caller", "--show=Time_ns")
    assert re.search(r"200,000,000  < \S+:parse \(1,000x\).*\n"
                     r" *100,000,000  < \S+:print \(2,000x\)", callers)
    assert "7 samples were lost" in callers and '1x stands for "unknown"' in callers


def test_another_metric(annotate, tmp_path):
    text = annotate(memory_trace(tmp_path / "t"), "--show=Page_faults", metric="page-faults")
    assert costs(text) == {None: 2560, "leak": 2560}


def test_lines(annotate, tmp_path):
    source = tmp_path / "app.c"
    source.write_text("first\nsecond\nthird\n")
    trace = Trace().sample([Frame("f", file=str(source), line=2)], 5)
    trace.sample([Frame("f", file=str(source), line=3), "g"], 7).write(tmp_path / "t")
    text = annotate(tmp_path / "t", "--auto=yes")
    assert re.search(r"5,000,000  second\n.*third\n *7,000,000  => \S+:g ", text)


def test_names_stay_distinct(annotate, tmp_path):
    own = awkward_trace(tmp_path / "t")
    assert costs(annotate(tmp_path / "t")) \
        == {name: time * MILLISECOND for name, time in (own | {None: sum(own.values())}).items()}


def test_a_leading_space_is_kept(annotate, tmp_path):
    trace = Trace().sample(["f"], 1).sample([" f"], 2).write(tmp_path / "t")
    assert costs(annotate(trace))["\\x20f"] == 2 * MILLISECOND


def test_folded_input_is_counts(annotate):
    text = annotate("-", input="main;" + "again;" * 20000 + "a 3\nmain 4\n")
    assert "Events recorded:  Samples\n" in text and costs(text) == {None: 7, "main": 4, "a": 3}
