"""The functions that are counted are those that the user meant."""
import os
import re
import shutil

import pytest

from support.counting import Counts, ask, build_program, counting, finish, ready
from support.programs import require, run
from support.recording import build, record
from support.traces import profile

CHOSEN = {"strlen": 1000, "memcpy": 700, "floor": 500, "own": 300}
OLD_PROCESSOR = "glibc.cpu.hwcaps=-AVX2,-AVX512VL,-AVX,-SSE4_1,-ERMS"
FULL = pytest.mark.full


def calls_of(trace, name):
    """Of all its namesakes, of which the loader has some."""
    return sum(function["calls"] or 0 for function in profile(trace, "--no-inline")["functions"]
               if function["name"] == name)


@pytest.mark.parametrize("linking, tunables", [
    ("-Wl,-z,lazy", ""), pytest.param("-Wl,-z,now", OLD_PROCESSOR, marks=FULL),
    pytest.param("-static", "", marks=FULL), pytest.param("-static-pie", "", marks=FULL)])
def test_the_variant_that_an_ifunc_chose(tmp_path, linking, tunables):
    program = build_program("ifunc.c", tmp_path, "-fno-builtin", linking, "-lm")
    with ready(program, env=dict(os.environ, GLIBC_TUNABLES=tunables)) as process:
        with counting(tmp_path / "t", process, "--calls=" + ",".join(CHOSEN)):
            assert ask(process) == "done"
        finish(process)
    assert {name: calls_of(tmp_path / "t", name) for name in CHOSEN} == CHOSEN


def test_an_ifunc_of_a_launched_command(tmp_path):
    """The C library calls some of them too, as often with input as without."""
    program = build_program("ifunc.c", tmp_path, "-fno-builtin", "-lm")
    idle, busy = (record(tmp_path, "--calls=" + ",".join(CHOSEN), "--", program, input=lines,
                         name=f"{len(lines)}.trace") for lines in ("", "\n"))
    assert {name: calls_of(busy, name) - calls_of(idle, name) for name in CHOSEN} == CHOSEN


def loader_of(program):
    return re.search(r"interpreter: (.*)\]", run("readelf", "--segments", program).stdout)[1]


def assert_calls_case_is_counted(trace):
    calls = Counts(trace).calls
    assert [calls.get(name) for name in ("cost", "row", "column", "main")] == [160_000, 120, 40, 1]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), pytest.param("gcc", "-no-pie -fno-pie", marks=FULL),
    pytest.param("musl-gcc", "", marks=FULL)])
def test_a_program_launched_through_its_loader(tmp_path, compiler, flags):
    program = build("calls.c", tmp_path, *flags.split(), compiler=compiler)
    trace = record(tmp_path, "--calls", "--", loader_of(program), "--library-path", tmp_path,
                   program, 30)
    assert_calls_case_is_counted(trace)
    assert {function["object"] for function in Counts(trace).all if function["calls"]} == {
        str(program)}


def test_attached_to_a_program_that_its_loader_started(tmp_path):
    program = build_program("confined.c", tmp_path)
    with ready(loader_of(program), program, "reading") as process:
        with counting(tmp_path / "t", process):
            assert ask(process) == ask(process) == "alive"
    assert Counts(tmp_path / "t").calls["counted"] >= 1


@pytest.mark.parametrize("version", [pytest.param(16 if shutil.which("llvm-bolt-16") else 19,
                                                  marks=FULL, id="oldest"),
                                     pytest.param(19, marks=pytest.mark.matrix)])
@pytest.mark.parametrize("linking, choice", [("-Wl,--emit-relocs", "--skip-funcs=cost,main"),
                                             ("-no-pie", "--funcs=row")])
def test_a_program_that_bolt_has_rewritten(tmp_path, version, linking, choice):
    """BOLT 16 puts the CFI of the functions that it left in place after an end mark."""
    program = build("calls.c", tmp_path, linking)
    run(require(f"llvm-bolt-{version}"), program, "-o", tmp_path / "rewritten", choice)
    assert_calls_case_is_counted(record(tmp_path, "--calls", "--", tmp_path / "rewritten", 30))
