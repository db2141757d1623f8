"""Records programs on each kind of stack, and checks where their stacks begin."""
import re
from pathlib import Path

import pytest

from support.recording import build, record, share
from support.traces import analyze, folded

PROGRAMS = Path(__file__).parent / "programs"


def stacks_in(trace, function):
    stacks = {stack: count for stack, count in folded("--no-inline", trace).items()
              if function in stack.split(";")}
    assert sum(stacks.values()) > 50
    return stacks


def assert_all_match(stacks, pattern):
    assert [stack for stack in stacks if not re.match(pattern, stack)] == []


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    return build(PROGRAMS / "homes.c", tmp_path_factory.mktemp("homes"), "-fno-ipa-cp")


@pytest.mark.parametrize("home, pattern", [
    ("handler", r"_start;.*;main;interrupted;.*raise;.*;handle;work"),
    ("alternate", r"_start;.*;main;interrupted;.*raise;.*;handle;work"),
    ("thread", r"[^[;]+;[^;]+;in_thread;work"),
    ("fiber", r"[^[;]+;in_fiber;work"),
    ("vfork", r"_start;.*;main;in_vfork_child;work"),
    ("orphaned", r"\[truncated\];orphaned;work"),
])
def test_root_of_each_kind_of_stack(tmp_path, homes, home, pattern):
    assert_all_match(stacks_in(record(tmp_path, "--", homes, home), "work"), pattern)


@pytest.mark.full
@pytest.mark.parametrize("home, pattern", [
    ("alternate", r"_start;.*;main;interrupted;raise;.*;handle;work"),
    ("thread", r"__clone;start;in_thread;work"),
])
def test_root_under_musl(tmp_path, home, pattern):
    program = build(PROGRAMS / "homes.c", tmp_path, "-static", compiler="musl-gcc")
    assert_all_match(stacks_in(record(tmp_path, "--", program, home), "work"), pattern)


@pytest.mark.full
def test_the_old_registers_are_not_read_against_the_new_program(tmp_path):
    program = build(PROGRAMS / "passages.c", tmp_path)
    trace = record(tmp_path, "-F", 10000, "--", program, "exec", 3000)
    stacks = stacks_in(trace, "load_elf_binary_[k]")
    assert [stack for stack in stacks if "[unknown]" in stack] == []
    assert share(stacks, "main", "execve") > 1


@pytest.mark.full  # glibc names this code only in its debug file
def test_the_return_from_a_signal_has_one_name(tmp_path):
    program = build(PROGRAMS / "passages.c", tmp_path)
    stacks = folded("--no-inline", record(tmp_path, "-F", 10000, "--", program, "signal", 30000))
    callers = {re.sub(r";[^;]*_\[k\]", "", stack).split(";")[-1]
               for stack in stacks if "sys_rt_sigreturn" in stack}
    named = callers & {"__restore_rt", "__kernel_rt_sigreturn"}
    # Halfway through, the registers are those of the interrupted code again.
    assert named and all("kill" in name for name in callers - named)


@pytest.fixture(scope="module")
def big_frames(tmp_path_factory):
    return build("big_frames.c", tmp_path_factory.mktemp("big_frames"))


def test_big_frames_and_deep_recursion_are_whole(tmp_path, big_frames):
    stacks = stacks_in(record(tmp_path, "-F", "299", "--", big_frames), "leaf")
    assert_all_match(stacks, r"_start;.*;main;(wide;|(deep;){2001})leaf")
    assert share(stacks, "wide") == pytest.approx(50, abs=5)


@pytest.mark.full
def test_stack_past_the_limit_is_truncated_with_a_hint(tmp_path, big_frames):
    trace = record(tmp_path, "-F", "299", "--max-stack", "16K", "--", big_frames)
    assert_all_match(stacks_in(trace, "leaf"), r"\[truncated\];(wide;|(deep;){400,})leaf")
    report = analyze(trace)
    assert "larger --max-stack" in report.stdout + report.stderr
