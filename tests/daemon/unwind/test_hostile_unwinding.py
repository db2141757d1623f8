"""The unwinder reads files that the target controls."""
import random
import resource
from pathlib import Path

import pytest

from support.fuzzing import fuzz
from support.programs import BUILD, run
from support.recording import build

PROGRAMS = Path(__file__).parent / "programs"
HERE = "tests/daemon/unwind"

REMEMBER_STATE, UNDEFINED, DEF_CFA_EXPRESSION, OP_SKIP = 0x0a, 0x07, 0x0f, 0x2f
HOSTILE_CFI = {
    "huge register": [UNDEFINED, 0xff, 0xff, 0xff, 0x3f] + [REMEMBER_STATE] * 40,
    "many states": [UNDEFINED, 0xff, 0x7f] + [REMEMBER_STATE] * 20000,
    "endless expression": [DEF_CFA_EXPRESSION, 3, OP_SKIP, 0xfd, 0xff],
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("section", [".eh_frame", ".debug_frame"])
@pytest.mark.parametrize("kind", HOSTILE_CFI)
def test_hostile_cfi_costs_little_and_invents_nothing(tmp_path, kind, section):
    source = tmp_path / "hostile.S"
    source.write_text(f""".cfi_sections {section}
        .globl main
        main: .cfi_startproc
        .cfi_escape {", ".join(map(str, HOSTILE_CFI[kind]))}
        xor %eax, %eax
        ret
        .cfi_endproc
        .section .note.GNU-stack, "", @progbits\n""")
    verdicts = run(BUILD / "tests/daemon/unwind/step_tool", "--from-entry", build(source, tmp_path),
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (8 << 30,) * 2))
    *misses, totals = verdicts.stdout.splitlines()
    assert all(miss.startswith("truncated") for miss in misses)
    assert len(misses) == (2 if kind == "endless expression" else 0)
    assert int(totals.split()[-1]) < 200 << 10, "KiB at the peak"


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


@pytest.mark.full
def test_fuzz_expressions(corpus):
    fuzz(corpus, [f"{HERE}/expression_fuzz.c", "daemon/unwind/expression.c", "lib/base/memory.c",
                  "lib/base/error.c", "lib/base/text.c"], "-lutf8proc")


@pytest.mark.full
def test_fuzz_walker(corpus):
    small = ["-nostdlib", "-static", "-Wl,-N,--unresolved-symbols=ignore-all,-e,main"]
    for index, flags in enumerate([["-Wl,--eh-frame-hdr"], ["-fno-asynchronous-unwind-tables"]]):
        seed = build(PROGRAMS / "tour.c", corpus, PROGRAMS / "bare.S", "-s", *small, *flags,
                     name=f"tour{index}")
        seed.write_bytes(seed.read_bytes() + random.Random(index).randbytes(64))
    build(PROGRAMS / "described.S", corpus, *small)
    fuzz(corpus, [f"{HERE}/walker_fuzz.c", "daemon/unwind/*.c",
                  "arch/*.c", "arch/x86_64/**/*.[cS]", "objects/**/*.c", "daemon/process/object.c",
                  "daemon/process/object_names.c", "tests/support/inline_helper.c",
                  "daemon/process/process.c", "daemon/process/address_space.c",
                  "daemon/core/*.c", "lib/base/*.c", "lib/origin/*.c"],
         "-ldw", "-lelf", "-lZydis", "-liberty", "-ldeflate", "-lz", "-llzma", "-lzstd",
         "-lutf8proc", "-lseccomp", "-lbpf")
