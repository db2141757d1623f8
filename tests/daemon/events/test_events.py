"""--event, against what the kernel tells the program itself."""
from pathlib import Path

import pytest

from support.programs import run
from support.recording import SAMPLED, build, share
from support.traces import folded

PROGRAMS = Path(__file__).parent / "programs"


def test_totals_agree_with_getrusage_and_have_whole_stacks(tmp_path):
    printed = run(SAMPLED, "-e", "Faults,major-faults", "--event", "context-switches/3", "--wall",
                  "--", build(PROGRAMS / "faults.c", tmp_path), cwd=tmp_path).stdout
    for metric, function, count in zip(["page-faults", "major-faults", "context-switches"],
                                       ["touch", "page_in", "nap"], map(int, printed.split())):
        stacks = folded("--metric", metric, tmp_path / "kiri.trace")
        # Those of the command before its exec are the daemon's.
        assert sum(stacks.values()) == pytest.approx(count, rel=0.05, abs=20)
        assert not count or share(stacks, "_start", "main", function) > 80
    assert share(folded(tmp_path / "kiri.trace"), "main", "touch") > 5


def test_page_faults_alone(tmp_path):
    printed = run(SAMPLED, "-e", "page-faults", "--", build(PROGRAMS / "faults.c", tmp_path),
                  cwd=tmp_path).stdout
    stacks = folded("--metric", "page-faults", tmp_path / "kiri.trace")
    assert sum(stacks.values()) == pytest.approx(int(printed.split()[0]), rel=0.05)
    assert share(stacks, "_start", "main", "touch") > 80


def test_a_missing_counter_is_refused(tmp_path):
    result = run(SAMPLED, "-e", "cycles", "--", "true", cwd=tmp_path, status=None)
    if any(Path("/sys/bus/event_source/devices").glob("*/events/cpu?cycles")):
        assert result.returncode == 0
    else:
        assert result.returncode == 1 and "no such counter" in result.stderr


@pytest.mark.parametrize("flags, message", [
    (["-e", "page-fault"], "takes page-faults"), (["-e", "cs/0"], "N from 1"),
    (["-e", "cs", "-e", "context-switches"], "twice"), (["--alloc=0"], "from 1 to 1G"),
    (["--alloc", "--all"], "needs --pid"), (["--pid", 1, "--alloc", "64K"], "--alloc=64K")])
def test_misuse(flags, message):
    command = [] if {"--all", "--pid"} & set(flags) else ["--", "true"]
    assert message in run(SAMPLED, *flags, *command, status=2).stderr
