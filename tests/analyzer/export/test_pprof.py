"""The pprof export, as `go tool pprof` reads it."""
import gzip
import re

import pytest

from support.known_profiles import awkward_trace, memory_trace, phased_trace, random_trace
from support.programs import require, run
from support.traces import Frame, Trace, analyze


@pytest.fixture
def pprof(tmp_path):
    def pprof(source, *flags, metric="time", **options):
        analyze("--format", "pprof", "--output", tmp_path / "out.pb.gz", "--metric", metric, source,
                **options)
        result = run(require("go"), "tool", "pprof", "-nodefraction=0", *flags,
                     tmp_path / "out.pb.gz", timeout=600)
        assert result.stderr in ("", "Main binary filename not available.\n")  # for folded input
        return result.stdout
    return pprof


def top(pprof, source, *flags, **options):
    """{function: (flat, cum)} in milliseconds or counts."""
    text = pprof(source, "-top", "-unit=ms", *flags, **options)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  "
                      r"(.*?)(?: \((?:partial-)?inline\))?$", text, re.MULTILINE)
    return {name: (int(flat), int(cum)) for flat, cum, name in rows}


def flat(*arguments, **options):
    return {name: own for name, (own, _) in top(*arguments, **options).items() if own}


def test_is_whole_gzip(tmp_path):
    for write in (awkward_trace, memory_trace, phased_trace, Trace().write):
        write(tmp_path / "t")
        message = gzip.decompress(analyze("--format", "pprof", tmp_path / "t", text=False).stdout)
        assert b"nanoseconds" in message


@pytest.mark.full
@pytest.mark.parametrize("seed", range(3))
def test_own_and_total_time_equal_the_truth(pprof, tmp_path, seed):
    truth = random_trace(tmp_path / "t", seed)
    assert top(pprof, tmp_path / "t") == truth
    assert f"of {sum(own for own, _ in truth.values())}ms total" in pprof(tmp_path / "t", "-top")


@pytest.mark.full
def test_measures_labels_and_comments(pprof, tmp_path):
    trace = phased_trace(tmp_path / "t")
    assert sum(flat(pprof, trace).values()) == 2000
    assert sum(flat(pprof, trace, "-sample_index=cpu").values()) == 1250
    assert flat(pprof, trace, "-sample_index=waiting") == {"schedule_[k]": 750}
    assert flat(pprof, trace, "-sample_index=calls") \
        == {"copy": 3000, "never_sampled": 9, "parse": 4}
    assert flat(pprof, trace, "-tagfocus=thread=worker") == {"schedule_[k]": 750, "work": 250}
    assert "7 samples were lost" in pprof(trace, "-comments")


@pytest.mark.full
def test_lines_and_inlining(pprof, tmp_path):
    stack = [Frame("outer", file="/a.c", line=4), Frame("inner", file="/b.h", line=9, inlined=True)]
    trace = Trace().sample(stack, 5).write(tmp_path / "t")
    assert flat(pprof, trace, "-lines") == {"inner /b.h:9": 5}
    assert flat(pprof, trace, "-lines", "-noinlines") == {"outer /a.c:4": 5}


@pytest.mark.full
def test_names_stay_distinct(pprof, tmp_path):
    own = awkward_trace(tmp_path / "t")
    assert flat(pprof, tmp_path / "t") == own


@pytest.mark.full
def test_folded_input_is_counts(pprof):
    stacks = "main;" + "again;" * 20000 + "a 3\nmain 4\n"
    assert top(pprof, "-", input=stacks) == {"main": (4, 7), "a": (3, 3), "again": (0, 3)}
    assert "Type: samples" in pprof("-", "-top", input=stacks)


@pytest.mark.full
def test_other_metrics(pprof, tmp_path):
    trace = memory_trace(tmp_path / "t")
    assert re.search(r"Type: alloc_space\n.* 30MB +75.00%.* churn",
                     pprof(trace, "-top", metric="allocated"), re.S)
    assert flat(pprof, trace, "-sample_index=inuse_objects", metric="live") == {"leak": 163840}
    assert flat(pprof, trace, metric="page-faults") == {"leak": 2560}
    assert flat(pprof, trace, "-sample_index=samples", metric="live") == {"leak": 10}


def test_folded_times_claim_no_number_of_samples():
    def measures(*flags):
        export = analyze("-", "-f", "pprof", *flags, input=b"main 4\n", text=False).stdout
        return set(re.findall(rb"\x05count|\x0bnanoseconds", gzip.decompress(export)))

    assert measures() == {b"\x05count"}
    assert measures("--unit", "ms") == {b"\x0bnanoseconds"}
