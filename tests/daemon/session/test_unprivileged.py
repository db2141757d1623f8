"""Without BPF, plain perf_event samples one's own processes."""
import time
from pathlib import Path

import pytest

from support.programs import run
from support.recording import build, running, share
from support.traces import by_name, folded, profile

AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
LUMP = "[kernel, not sampled]"


@pytest.fixture(autouse=True)
def perf_event_is_allowed():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("kernel.perf_event_paranoid is above 2")


def sample(home, *arguments, status=0):
    return run(home / "kiri-sampled", *arguments, cwd=home, status=status, **AS_NOBODY)


def test_shares_and_one_notice(home):
    result = sample(home, "--", build("shares.c", home), 8)
    assert result.stderr.count("without BPF") == 1 and "64 KiB" in result.stderr
    stacks = folded(cwd=home)
    for name, percent in {"large": 60, "medium": 30, "small": 10}.items():
        assert share(stacks, "_start", "main", name) == pytest.approx(percent, abs=4)


def test_time_in_the_kernel_keeps_its_share(home):
    sample(home, "--", build("half_kernel.c", home))
    functions = by_name(profile(cwd=home))
    assert functions[LUMP]["own"]["percent"] == pytest.approx(50, abs=5)
    assert functions["computing"]["total"]["percent"] == pytest.approx(50, abs=5)


def test_threads_old_and_new(home):
    with running(build("threads.c", home), **AS_NOBODY) as target:
        time.sleep(0.5)
        sample(home, "--pid", target.pid, "-d", "1.5s")
    stacks = folded(cwd=home)
    assert share(stacks, "early") > 20 and share(stacks, "late") > 10


def test_children(home):
    sample(home, "--", build("churn.c", home), "execs", 20)
    assert share(folded(cwd=home), "main", "briefly") > 75


def test_a_stack_past_64_kib_is_truncated(home):
    sample(home, "-d", "0.5s", "--", build("big_frames.c", home))
    stacks = folded(cwd=home)
    assert share(stacks, "leaf") == share(stacks, "[truncated]", "leaf") > 80


def test_what_needs_root_says_so(home):
    with running("sleep", 100) as not_theirs:
        assert "run with sudo" in sample(home, "--pid", not_theirs.pid, status=1).stderr
    message = sample(home, "--wall", "--", "true", status=1).stderr
    assert "--wall needs BPF" in message and "run with sudo" in message
    assert not (home / "kiri.trace").exists()
