"""Signal handlers, fibers and slow threads see a counted process as they see any other."""
import time

import pytest

from support.counting import Counts, ask, build_program, counting, finish, ready
from support.programs import run
from support.recording import SAMPLED, build, running, wait_until

LONGEST_HOLD = 50  # milliseconds
ALL_FIBERS_RUN = 64 * 0.02  # seconds


def handles_signals(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(int(line.split()[1], 16) for line in status if line.startswith("SigCgt"))


@pytest.mark.full
def test_fibers_that_a_timer_preempts(tmp_path):
    with running(build("preempted_fibers.c", tmp_path)) as process:
        wait_until(lambda: handles_signals(process.pid))
        for flag in "--calls", "--callers":
            time.sleep(ALL_FIBERS_RUN)
            with counting(tmp_path / "t", process, flag):
                time.sleep(ALL_FIBERS_RUN)
            assert process.poll() is None
            calls = Counts(tmp_path / "t").calls
            assert calls["leaf"] == pytest.approx(2 * calls["middle"], rel=0.05) != 0
        time.sleep(ALL_FIBERS_RUN)
        assert process.poll() is None


def assert_right_or_marked(counts, name, truth):
    assert counts.calls[name] == truth or "fault" in (counts.functions[name]["not_counted"] or "")
    assert counts.calls[name] in (truth, None)


def test_a_handler_throws_from_a_first_instruction(tmp_path):
    program = build("faulting_entry.cc", tmp_path, "-fnon-call-exceptions", compiler="g++")
    assert run(SAMPLED, "--calls", "--", program, cwd=tmp_path).stdout == "40\n"
    assert_right_or_marked(Counts(tmp_path / "kiri.trace"), "get(int*)", 40)


@pytest.mark.parametrize("flag", ["--calls", "--callers"])
def test_every_kind_of_fault_and_of_handler(tmp_path, flag):
    program = build_program("faults.cc", tmp_path, "-fnon-call-exceptions", compiler="g++")
    with ready(program) as process:
        with counting(tmp_path / "t", process, flag):
            assert ask(process) == "alive"
        finish(process)
    counts = Counts(tmp_path / "t")
    for name in "loads", "loads_far", "loads_past_the_file", "divides", "stores":
        assert_right_or_marked(counts, name, 40)
    assert counts.calls["is_illegal"] in (40, None)
    assert (counts.calls["never_faults"], counts.total("handle(")) == (40, 240)


@pytest.mark.parametrize("slow_thread", ["main", pytest.param("other", marks=pytest.mark.full)])
def test_a_slow_vfork_holds_no_other_thread(tmp_path, slow_thread):
    """Load can delay the daemon while it holds a thread, but not in every attempt."""
    holds = []
    with ready(build_program("slow_vfork.c", tmp_path), slow_thread) as process:
        while len(holds) < 8 and min(holds, default=LONGEST_HOLD) >= LONGEST_HOLD:
            ask(process)
            with counting(tmp_path / "t", process, "--calls=*"):
                at_attach = float(ask(process))
            holds.append(max(at_attach, float(ask(process))))
            assert Counts(tmp_path / "t").calls["longer"] > 0
        finish(process)
    assert min(holds) < LONGEST_HOLD
