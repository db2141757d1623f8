"""However a program was built, recording it gives the same stack."""
import os
import re
from collections import Counter

import pytest

from support.naming import (FULL_BUILDS, QUICK_BUILDS, compile_go, compile_program, compile_rust,
                            functions_of, split_off_debug_file)
from support.programs import run
from support.recording import record
from support.traces import folded, profile

ROUNDS = 100_000_000
FAST = ("--frequency", 4999)
EVERY_RUN = ("gcc", "clang-split", "gcc-static", "debuglink")


def record_stacks(program, *arguments):
    trace = record(program.parent, *FAST, "--", program, *arguments)
    return trace, Counter(folded(trace))


def hottest_stack(program):
    """Outside the kernel, where a loaded machine adds interrupts of its own."""
    stacks = Counter()
    for stack, count in record_stacks(program, ROUNDS)[1].items():
        stacks[re.sub(r";[^;]*_\[k].*", "", stack)] += count
    return stacks.most_common(1)[0][0]


@pytest.mark.parametrize("build", [
    pytest.param(build, id=name, marks=[] if name in EVERY_RUN else [pytest.mark.full])
    for name, build in {**QUICK_BUILDS, **FULL_BUILDS}.items()])
def test_c(build, tmp_path):
    stack = hottest_stack(build.finish(build.link(tmp_path)))
    assert stack.startswith("_start;")
    assert stack.endswith(";main;outer;middle;inner;spin" if build.has_dwarf
                          else ";main;outer;inner")


def test_cpp(tmp_path):
    stack = hottest_stack(compile_program(tmp_path, "shapes.cpp", compiler="g++"))
    assert stack.endswith(
        ";main;geometry::scale(std::vector<std::string> const&);geometry::scale(long)")


@pytest.mark.full
@pytest.mark.parametrize("flags", ["-g", "-g -Csymbol-mangling-version=v0 -Clto"])
def test_rust(flags, tmp_path):
    stack = hottest_stack(compile_rust(tmp_path, *flags.split()))
    assert stack.startswith("_start;")
    assert ";chain::main;chain::outer;chain::middle;chain::inner;chain::spin" in stack


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"]])
def test_go(flags, tmp_path):
    own = "main.main;main.outer;main.middle;main.inner;main.spin"
    assert re.fullmatch(rf"runtime\.goexit[^;]*;runtime\.main;{own}",
                        hottest_stack(compile_go(tmp_path, *flags)))


@pytest.mark.parametrize("in_its_place", ["nothing", "another build", "a FIFO"])
def test_a_stripped_program_is_named_by_address_with_a_hint(in_its_place, tmp_path):
    program = compile_program(tmp_path, "chain.c")
    starts = [functions_of(program)[name].start for name in ("main", "outer", "inner")]
    debug = split_off_debug_file(program)
    debug.unlink()
    if in_its_place == "a FIFO":
        os.mkfifo(debug)
    elif in_its_place == "another build":
        (tmp_path / "other").mkdir()
        run("cp", compile_program(tmp_path / "other", "chain.c", "-O1"), debug)

    stack = hottest_stack(program)
    assert stack.startswith("chain+0x")
    assert stack.endswith("".join(f";chain+{start:#x}" for start in starts))
    assert any(str(program) in warning and "symbols" in warning
               for warning in profile(tmp_path / "kiri.trace")["summary"]["warnings"])


def test_vdso_and_kernel_frames(tmp_path):
    trace, stacks = record_stacks(compile_program(tmp_path, "clock.c"))
    caller = r"_start;.*;main;read_clock;"
    assert any(re.fullmatch(caller + "clock_gettime@plt", stack) for stack in stacks)
    assert any(re.match(caller + r"clock_gettime;__vdso_clock_gettime", stack) for stack in stacks)
    assert any(re.match(caller + r".*;do_syscall_64_\[k];.*sys_clock_gettime_\[k]", stack)
               for stack in stacks)
    modules = {function["name"]: function["module"] for function in profile(trace)["functions"]}
    assert (modules["__vdso_clock_gettime"], modules["do_syscall_64"]) == ("[vdso]", "kernel")
