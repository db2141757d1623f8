"""Lines and inline chains, against llvm-symbolizer and against what the sources say."""
import random
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from support.naming import (BUILDS, PROGRAMS, TOOL, Frame, compile_go, compile_program,
                            compile_rust, frames_at, functions_of, names_at, places_by_llvm)
from support.programs import run

pytestmark = pytest.mark.slow


def addresses_of(program, wanted=lambda name: True):
    return [address for name, addresses in functions_of(program).items() if wanted(name)
            for address in addresses]


def assert_places_agree(answers, reference, addresses):
    assert addresses
    for address, frames, expected in zip(addresses, answers, places_by_llvm(reference, addresses),
                                         strict=True):
        places = [(Path(frame.file).name, frame.line) for frame in frames if frame.line]
        assert places == [place for place in expected if place[1] and not frames[0].shared_with], (
            hex(address))


def descriptions(answers):
    """Every way in which each name was described."""
    found = defaultdict(set)
    for frames in answers:
        for frame in frames:
            found[frame.name].add((frame.module, frame.declared_file, frame.declared_line))
    return found


def line_of(source, text):
    return next(number for number, line
                in enumerate((PROGRAMS / source).read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("build", BUILDS)
def test_every_build_gives_the_same_chains(build, tmp_path):
    program = build.link(tmp_path)
    addresses = addresses_of(program, lambda name: name.split(".")[0] in ("outer", "inner"))
    reference = shutil.copy(program, tmp_path / "reference")
    expected = places_by_llvm(reference, addresses)
    answers = frames_at(build.finish(program), addresses)

    chains = {";".join(frame.name for frame in frames) for frames in answers}
    if not build.has_dwarf:
        assert chains == {"outer", "inner"}
        assert descriptions(answers)["inner"] == {("chain", "", 0)}
        return
    assert chains == {"outer", "outer;middle", "inner", "inner;spin"}
    assert {module for module, _, _ in descriptions(answers)["spin"]} == {"spin_inline.h"}
    for frames, places in zip(answers, expected):
        # llvm-symbolizer 14 cannot follow all split units, but it knows the innermost line.
        compared = slice(-1 if "split" in build.flags else 0, None)
        if places[-1][1]:
            assert [(Path(f.file).name, f.line) for f in frames][compared] == places[compared]
    if "line-tables-only" not in build.flags:
        assert descriptions(answers)["middle"] == {
            ("chain.c", str(PROGRAMS / "chain.c"), line_of("chain.c", "void middle"))}


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ""), ("clang++", ""),
    *(pytest.param(*row, marks=pytest.mark.full) for row in [
        ("g++", "-flto"), ("g++", "-gsplit-dwarf"), ("clang++", "-gsplit-dwarf"),
        ("clang++", "-gsplit-dwarf -gdwarf-4"), ("g++", "-fdebug-types-section")])])
def test_cpp_functions_are_the_same_inlined_or_not(compiler, flags, tmp_path):
    program = compile_program(tmp_path, "shapes.cpp", *flags.split(), compiler=compiler)
    addresses = addresses_of(program)
    answers = frames_at(program, addresses)
    found = descriptions(answers)

    both_ways = "geometry::(anonymous namespace)::both_ways(int)"
    assert found[both_ways] == {
        ("shapes.cpp", str(PROGRAMS / "shapes.cpp"), line_of("shapes.cpp", "void both_ways"))}
    assert {depth for frames in answers for depth, frame in enumerate(frames)
            if frame.name == both_ways} == {0, 1}
    assert any(name.startswith("geometry::(anonymous namespace)::only_inlined") for name in found)
    assert any(name.startswith("main::") and "operator()" in name for name in found)
    assert {"geometry::scale(long)", "geometry::scale(std::vector<std::string> const&)",
            "geometry::twice<int>(int)", "geometry::twice<double>(double)",
            "geometry::Shape::~Shape()", "geometry::Shape::~Shape() [deleting]"} <= set(found)
    if compiler == "clang++" and "dwarf-4" not in flags:
        assert_places_agree(answers, program, addresses)


def test_a_compilers_copies_are_one_function(tmp_path):
    program = compile_program(tmp_path, "clones.c")
    functions = functions_of(program)
    assert {"checked.cold", "guarded.part.0", "scaled.constprop.0"} <= set(functions)
    answers = frames_at(program, addresses_of(program))

    for name in "checked", "guarded", "scaled":
        assert descriptions(answers)[name] == {
            ("clones.c", str(PROGRAMS / "clones.c"), line_of("clones.c", f"int {name}("))}
    for body, addresses in functions.items():
        if body.startswith(("checked", "guarded", "scaled")):
            assert set(names_at(program, addresses)) == {body.split(".")[0]}


def test_true_recursion_stays_when_inlined(tmp_path):
    (tmp_path / "tree.c").write_text(
        "volatile int v;\nint walk(int n) { if (n < 2) return v; return walk(n - 1) ^ walk(v); }\n"
        "int main(int n, char **w) { return walk(n); }\n")
    program = compile_program(tmp_path, tmp_path / "tree.c", "-O3", "-fno-partial-inlining")
    assert "walk;walk" in names_at(program, functions_of(program)["walk"])


def test_inlined_functions_are_listed(tmp_path):
    program = compile_program(tmp_path, "chain.c")
    listed = [Frame.parse(line) for line in run(TOOL, "inlined", program).stdout.splitlines()]
    seen = descriptions(frames_at(program, addresses_of(program)))
    assert descriptions([listed]) == {name: seen[name] for name in ("middle", "spin")}


def test_discarded_code_lends_its_lines_to_nothing(tmp_path):
    """The linker leaves its DWARF at address 0, from where it reaches over the real code."""
    (tmp_path / "dead.c").write_text(
        "volatile int v;\nvoid dead(void) {\n" + "v = v * 3 + 1;\n" * 1500 + "}\n"
        "int main(void) { for (int i = 0; i < 99; i++) v = v * v + i; return v; }\n")
    program = compile_program(tmp_path, tmp_path / "dead.c", "-ffunction-sections",
                              "-Wl,--gc-sections")
    functions = functions_of(program)
    for frames in frames_at(program, functions["main"]):
        assert [(frame.name, frame.declared_line) for frame in frames] == [("main", 1504)]
        assert frames[0].line == 1504
    assert {frames[0].file for frames in frames_at(program, functions["_start"])} == {""}


def sample(addresses):
    return sorted(random.Random(1).sample(addresses, 400))


@pytest.mark.full
@pytest.mark.parametrize("flags", ["", "-Csymbol-mangling-version=v0"])
def test_rust(flags, tmp_path):
    program = compile_rust(tmp_path, "-g", *flags.split())
    own = addresses_of(program, lambda name: "5chain" in name)
    assert {"chain::outer;chain::middle", "chain::inner;chain::spin"} <= set(names_at(program, own))
    addresses = own + sample(addresses_of(program))
    assert_places_agree(frames_at(program, addresses), program, addresses)


@pytest.mark.full
def test_go(tmp_path):
    program = compile_go(tmp_path)
    own = addresses_of(program, lambda name: name.startswith("main."))
    assert {"main.outer;main.middle", "main.inner;main.spin",
            "main.cold"} <= set(names_at(program, own))
    found = descriptions(frames_at(program, own))
    assert {module for name in ("main.spin", "main.outer") for module, _, _ in found[name]} == {
        "chain.go"}
    addresses = own + sample(addresses_of(program))
    assert_places_agree(frames_at(program, addresses), program, addresses)


@pytest.mark.full
def test_libc_from_its_installed_debug_file():
    libc = Path("/lib/x86_64-linux-gnu/libc.so.6").resolve()
    exported = {name.split("@")[0]: addresses
                for name, addresses in functions_of(libc, "-D").items()}
    addresses = sample([address for function in exported.values() for address in function])
    for frames, places in zip(frames_at(libc, addresses), places_by_llvm(libc, addresses)):
        assert (Path(frames[-1].file).name, frames[-1].line) == places[-1]
    for name in "malloc", "free", "read", "puts", "qsort", "pthread_mutex_lock":
        assert frames_at(libc, exported[name][:1])[0][0].name == name
