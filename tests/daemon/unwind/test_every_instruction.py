"""Unwinds at each instruction of a program, against the stack that its calls and returns made."""
import re
from pathlib import Path

import pytest

from support.naming import functions_of
from support.programs import BUILD, X86_ONLY, run
from support.recording import build

PROGRAMS = Path(__file__).parent / "programs"
NO_CFI = "-fno-asynchronous-unwind-tables"
full = pytest.mark.full


def tour(folder, *flags, compiler="gcc"):
    return build(PROGRAMS / "tour.c", folder, PROGRAMS / "bare.S", *flags, compiler=compiler)


def step_through(*command):
    """How many steps there were, and the places of the wrong stacks and of the truncated ones."""
    *misses, totals = run(BUILD / "tests/daemon/unwind/step_tool", *command).stdout.splitlines()
    steps = int(totals.split()[1])
    assert steps > 2000
    return (steps, [miss for miss in misses if miss.startswith("wrong")],
            [miss for miss in misses if miss.startswith("truncated")])


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []),
    ("clang", [NO_CFI, "-no-pie"]),
    ("gcc", [NO_CFI, "-g", "-gz"]),
    pytest.param("gcc", ["-fcf-protection", "-Wl,-z,ibtplt", "-O0"], marks=[full, X86_ONLY]),
    pytest.param("clang", ["-fuse-ld=lld"], marks=full),
    pytest.param("gcc", ["-fuse-ld=mold"], marks=full),
], ids=["plain", "no CFI", "debug_frame", "IBT", "lld", "mold"])
def test_stack_is_exact_from_start_to_exit(tmp_path, compiler, flags):
    _, wrong, truncated = step_through("--from-entry", tour(tmp_path, *flags, compiler=compiler))
    assert (wrong, truncated) == ([], [])


@full
def test_stack_is_exact_in_the_dynamic_loader(tmp_path):
    steps, wrong, truncated = step_through(tour(tmp_path))
    assert steps > 50000 and (wrong, truncated) == ([], [])


@X86_ONLY
def test_debug_frame_is_found_in_a_separate_file(tmp_path):
    program = build(PROGRAMS / "described.S", tmp_path, "-g", name="described")
    run("objcopy", "--only-keep-debug", program, tmp_path / "described.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/described.debug", program)
    assert step_through("--from-entry", program)[1:] == ([], [])

    (tmp_path / "described.debug").unlink()
    _, wrong, truncated = step_through("--from-entry", program)
    assert truncated and not wrong


@full
def test_musl_which_has_no_cfi(tmp_path):
    steps, wrong, truncated = step_through(tour(tmp_path, "-static", compiler="musl-gcc"))
    assert not wrong and len(truncated) < steps / 50


@full
def test_static_program_with_no_search_table_and_then_with_no_sections(tmp_path):
    program = tour(tmp_path, "-static", "-Wl,--no-eh-frame-hdr")
    assert step_through(program)[1:] == ([], [])

    functions = functions_of(program)
    image = bytearray(program.read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
    program.write_bytes(image)
    _, wrong, truncated = step_through(program)
    lost_in = {name for miss in truncated for name, code in functions.items()
               if int(miss.split()[-1], 16) in code}
    own = set(re.findall(r"^\w.* (\w+)\(", (PROGRAMS / "tour.c").read_text(), re.MULTILINE))
    # The C library's start never returns, and a realigned frame has no known size.
    assert not wrong and "main" in own and lost_in & own <= {"realigned"}
