"""Go's stacks, across its moves between a goroutine's stack and the thread's."""
import re
import subprocess
from pathlib import Path

import pytest

from support.naming import frames_at, functions_of
from support.programs import run
from support.recording import CASES, record, running, share
from support.runtimes import build_go
from support.traces import folded

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parent / "programs"
STRIPPED = "-ldflags=-s -w"
MAIN = r"runtime.goexit[^;]*;runtime.main;main.main"
RELEASES = ["debian", "1.26"]


def matrix(*values):
    return pytest.param(values, marks=pytest.mark.matrix)


def percent_as(stacks, function, pattern):
    """Of the samples in `function`, those whose stacks start like `pattern`."""
    inside = {stack: count for stack, count in stacks.items() if function in stack.split(";")}
    assert sum(inside.values()) > 30, function
    return (100 * sum(count for stack, count in inside.items() if re.match(pattern, stack))
            / sum(inside.values()))


@pytest.fixture(scope="module", ids=" ".join, params=[
    ("debian", STRIPPED), ("1.26", STRIPPED), matrix("debian"), matrix("1.26"),
    matrix("debian", "-buildmode=pie"), matrix("1.26", "-buildmode=pie", STRIPPED),
    matrix("1.26", "-buildmode=pie", "-ldflags=-s -w -extldflags=-fuse-ld=lld"),
])
def switches(request, tmp_path_factory):
    return build_go(CASES / "stack_switches.go", tmp_path_factory.mktemp("go"), *request.param)


@pytest.mark.parametrize("mode, leaf, caller", [
    ("c", "runtime.cgocall", "viaC"),
    ("clock", "time.now", "readClock"),
    ("allocate", "runtime.mallocgc", "allocate"),
])
def test_work_on_the_threads_stack_has_its_goroutines_callers(tmp_path, switches, mode, leaf,
                                                              caller):
    stacks = folded(record(tmp_path, "--duration", "1s", "--", switches, mode))
    stacks = {stack.replace(".abi0", ""): count for stack, count in stacks.items()}
    assert share(stacks, "[truncated]") < 1
    assert percent_as(stacks, leaf, f"{MAIN};main.{caller};") > 95


@pytest.mark.parametrize("release", RELEASES)
def test_deep_goroutine_reaches_its_root(tmp_path, release):
    stacks = folded(record(tmp_path, "--", build_go(PROGRAMS / "goroutines.go", tmp_path, release)))
    assert percent_as(stacks, "main.spin", MAIN + ";(main.descend;){3001}main.spin") > 99
    assert share(stacks, "[truncated]") < 1


@pytest.mark.parametrize("release", RELEASES)
def test_callbacks_interleave_go_and_c(tmp_path, release):
    stacks = folded(record(tmp_path, "--", build_go(PROGRAMS / "callbacks.go", tmp_path, release)))
    there = MAIN + ";.*;c_relay;.*;main.visit;.*;c_relay;"
    # Of some 50 samples in each, the first may come before the daemon has recognised Go.
    assert percent_as(stacks, "c_spin", there + "c_spin") > 90
    assert percent_as(stacks, "main.spin", there + ".*;main.visit;main.spin") > 90


def test_wall_time_in_c_has_its_goroutines_callers(tmp_path):
    """The wait began before the recording, so the daemon and not BPF finds the goroutine."""
    with running(build_go(PROGRAMS / "reader.go", tmp_path, "1.26"), stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE) as reader:
        assert reader.stdout.readline() == b"ready\n"
        stacks = folded(record(tmp_path, "--wall", "--duration", "500ms", "--pid", reader.pid))
    assert share(stacks, "main.main", "main.await", "c_wait") == share(stacks, "c_wait") > 0
    assert share(stacks, "[truncated]") == 0


@pytest.mark.parametrize("release", RELEASES)
def test_stripped_program_has_the_lines_that_dwarf_had(tmp_path, release):
    program = build_go(PROGRAMS / "goroutines.go", tmp_path, release)
    run("strip", "-o", tmp_path / "stripped", program)
    addresses = [address for name, code in functions_of(program).items()
                 if name.startswith(("main.", "time.")) for address in code[::3]]

    def places(path):
        return [[(frame.name, frame.file, frame.line) for frame in frames]
                for frames in frames_at(path, addresses)]

    pairs = list(zip(places(program), places(tmp_path / "stripped")))
    assert sum(len(stripped) > 1 for _, stripped in pairs) > 30
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    assert len(differing) < 0.01 * len(pairs), differing[:3]
