"""Each function is one function: not merged with a namesake, and not given another's code."""
import shutil

import pytest

from support.naming import (PROGRAMS, UNNAMED, build_identical, build_namesakes, compile_rust,
                            frames_at, functions_of, names_at)
from support.programs import require, run
from support.recording import build, record
from support.traces import folded


def identity(frame):
    return frame.name, frame.declared_file, frame.declared_line, frame.variant


def bodies(program, word):
    """According to nm: the starts of all code whose linker name holds `word`."""
    rows = (line.split() for line in run("nm", "--defined-only", program).stdout.splitlines())
    return [int(address, 16) for address, kind, name in rows if kind in "tTW" and word in name]


@pytest.mark.parametrize("files, compiler, flags", [
    (("a.c", "b.c"), "gcc", ""), (("a.c", "b.c"), "g++", ""),
    (("a.c", "b.c"), "gcc", "-flto -fno-ipa-cp"), (("a.c", "b.c"), "gcc", "-flto -g"),
    (("a/util.c", "b/util.c"), "gcc", ""), (("a/util.c", "b/util.c"), "gcc", "-g"),
    (("a.c", "b.c"), "clang", ""),
    pytest.param(("a.c", "b.c"), "clang", "-flto -fuse-ld=lld", marks=pytest.mark.full),
    pytest.param(("a.c", "b.c"), "gcc", "-fuse-ld=mold", marks=pytest.mark.full)])
def test_static_functions_differ_and_keep_their_copies(files, compiler, flags, tmp_path):
    program = build_namesakes(tmp_path, files, *flags.split(), compiler=compiler)
    found = {identity(frames[0]) for frames in frames_at(program, bodies(program, "work"))}
    assert len(found) == 2 and len({name for name, *_ in found}) == 1


def test_a_static_function_is_told_by_its_file(tmp_path):
    program = build_namesakes(tmp_path, ("a.c", "b.c"))
    assert {frames[0].variant for frames in frames_at(program, bodies(program, "work"))} == {
        "a.c", "b.c"}
    assert frames_at(program, bodies(program, "first"))[0][0].variant == ""


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-g"), ("g++", "-O0"), ("clang++", "-g"), ("clang++", "-gline-tables-only")])
def test_lambdas_differ(compiler, flags, tmp_path):
    program = build("lambdas.cc", tmp_path, flags, compiler=compiler)
    addresses = [*functions_of(program)["main"], *bodies(program, "main")]
    assert len({identity(frame) for frames in frames_at(program, addresses) for frame in frames
                if "operator()" in frame.name}) == 2


@pytest.mark.full
@pytest.mark.parametrize("flags", ["", "-g", "-Cdebuginfo=1", "-Csymbol-mangling-version=v0"])
def test_rust_closures_differ(flags, tmp_path):
    program = compile_rust(tmp_path, *flags.split(), source="closures.rs")
    found = frames_at(program, bodies(program, "8closures4main"))
    assert len({identity(frames[0]) for frames in found
                if frames[0].name.startswith("closures::main::{")}) == 2


@pytest.mark.parametrize("linker", ["gold", pytest.param("lld", marks=pytest.mark.full),
                                    pytest.param("mold", marks=pytest.mark.full)])
@pytest.mark.parametrize("flags", ["-g0", "-g"])
def test_folded_code_has_all_its_names(linker, flags, tmp_path):
    program = build_identical(tmp_path, linker, flags)
    functions = functions_of(program)
    assert {(frame.name, frame.shared_with, frame.line)
            for frames in frames_at(program, functions["ran"]) for frame in frames} == {
        ("idle", "ran|unused", 0)}
    [[alone]] = frames_at(program, [functions["alone"].start])
    assert (alone.name, alone.shared_with) == ("alone", "")


def test_aliases_in_the_c_library_are_not_shared_code():
    library = run(require("gcc"), "-print-file-name=libc.so.6").stdout.strip()
    starts = {code.start for code in functions_of(library, "-D").values()}
    assert len(starts) > 1000
    assert [frames[0] for frames in frames_at(library, starts) if frames[0].shared_with] == []


def test_a_sizeless_symbol_of_a_stripped_library_ends_with_its_code(tmp_path):
    library = build(PROGRAMS / "sizeless.s", tmp_path, "-shared", "-nostdlib")
    stripped = shutil.copy(library, tmp_path / "stripped")
    run("strip", stripped)
    [start], [last], [hidden] = (bodies(library, name) for name in ("fill", "last_of", "hidden"))
    assert names_at(stripped, [start, last]) == ["fill", "fill"]
    assert frames_at(stripped, [hidden])[0][0].kind == UNNAMED


def test_a_thread_of_musl_does_not_start_in_memset(tmp_path):
    stacks = folded(record(tmp_path, "--", build("musl_thread.c", tmp_path, compiler="musl-gcc")))
    roots = {stack.split(";")[0] for stack in stacks if "job" in stack.split(";")}
    assert roots and all("+0x" in root for root in roots), roots
