"""Names that need no DWARF, against binutils and /proc/kallsyms."""
import ctypes
import os
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support.naming import (KERNEL, TOOL, UNNAMED, ask, compile_go, compile_program, frames_at,
                            functions_of, names_at)
from support.programs import require, run


def demangled(*names):
    return run(TOOL, "demangle", input="\n".join(names) + "\n", timeout=20).stdout.splitlines()


@pytest.mark.parametrize("raw, name", [
    ("parse.isra.0.cold", "parse"),
    ("parse.part.0.constprop.12", "parse"),
    ("parse.lto_priv.0", "parse"),
    ("parse.llvm.1234567890123", "parse"),
    ("parse._omp_fn.0", "parse._omp_fn.0"),
    ("parse.12.cold.1", "parse"),
    ("_RNvC1a9CFGWalker", "a::CFGWalker"),
    (".cold", ".cold"),
    ("_Znot_a_name", "_Znot_a_name"),
    ("_ZN4text5parseEi.cold", "text::parse(int)"),
    ("_ZN4text4nameB5cxx11Ev", "text::name()"),
    ("_Z3getRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "get(std::string const&)"),
    ("_Z4takeSt10unique_ptrIiSt14default_deleteIiEE", "take(std::unique_ptr<int>)"),
    ("_Z4takeiSaIcE", "take(int, std::allocator<char>)"),
    ("_ZN7sudachi8analysis7lattice7Lattice6insert17h0123456789abcdefE.llvm.99",
     "sudachi::analysis::lattice::Lattice::insert"),
    ("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<u8>"),
    ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
    ("_RINvCs1234_7mycrate3barmEB2_.llvm.7", "mycrate::bar::<u32>"),
])
def test_demangling(raw, name):
    assert demangled(raw) == [name]


def test_libstdcpp_reads_as_in_cppfilt_and_overloads_stay_distinct():
    library = run(require("g++"), "-print-file-name=libstdc++.so").stdout.strip()
    raw = sorted({name.split("@")[0] for name in functions_of(library, "-D")})
    theirs = run("c++filt", "--no-verbose", input="\n".join(raw)).stdout.splitlines()
    meanings = defaultdict(set)
    for ours, reference in zip(demangled(*raw), theirs, strict=True):
        if "<" not in reference and "cxx11" not in reference:
            assert ours.removesuffix(" [deleting]") == reference
        # The library holds each function of strings twice, once for each ABI.
        if "cxx11" not in reference:
            meanings[ours].add(reference)
    assert len(meanings) > 2000
    assert [same for same in meanings.values() if len(same) > 1] == []


def test_names_that_explode_stay_mangled():
    """Each level names the one before it twice."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    cpp = "_Z1f1aIiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    rust, previous = "INvC1a1bu", 8
    for _ in range(12):
        rust, previous = rust + "T" + f"B{base62(previous)}" * 10 + "E", len(rust)
    crowded = "_Z1fIiEv" + "SaIiE" * 400 + "RT_" * 600
    names = [cpp, f"_R{rust}E", "_Z1f" + "P" * 4000 + "i", "_Z1f" + "P" * 9000 + "i",
             "_RINvC1a1b" + "R" * 9000 + "uE", crowded]
    assert demangled(*names) == names


def test_long_names_are_demangled():
    parts = [f"part{number:04}" for number in range(400)]
    assert demangled("_ZN" + "".join(f"8{part}" for part in parts) + "Ev") == [
        "::".join(parts) + "()"]


def base62(number):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    high, low = divmod(number - 1, 62)
    return (digits[high] if high else "") + digits[low] + "_"


def test_assembly_never_takes_a_neighbours_name(tmp_path):
    library = compile_program(tmp_path, "labels.s", "-g0", "-shared")
    sized = functions_of(library)["sized"].start
    offsets = -32, -17, -16, -1, 12, 16, 31, 40
    assert names_at(library, [sized + offset for offset in offsets]) == [
        "sizeless", "sizeless", *[f"labels+{sized - 16:#x}"] * 2, "sized",
        *[f"labels+{sized + 16:#x}..{sized + 32:#x}"] * 2, "public_name"]


def test_a_stripped_function_is_one_row(tmp_path):
    program = compile_program(tmp_path, "chain.c", "-Wl,--export-dynamic")
    functions = functions_of(program)
    run("strip", program)
    inner = functions["inner"]
    assert {frames[0][:3] for frames in frames_at(program, inner)} == {
        (UNNAMED, f"chain+{inner.start:#x}", "chain")}
    assert set(names_at(program, functions["outer"])) == {"outer"}


@pytest.mark.parametrize("flags", [
    "", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt",
    pytest.param("-fuse-ld=lld", marks=pytest.mark.full),
    pytest.param("-fuse-ld=mold", marks=pytest.mark.full)])
def test_plt_entries(flags, tmp_path):
    program = compile_program(tmp_path, "clones.c", *flags.split())
    calls = re.findall(r"call +(\w+) <(printf|abort)[@$]plt>", run("objdump", "-d", program).stdout)
    run("strip", program)
    assert {name for _, name in calls} == {"printf", "abort"}
    assert names_at(program, [int(address, 16) + 5 for address, _ in calls]) == [
        f"{name}@plt" for _, name in calls]


def test_plt_entries_of_a_static_program(tmp_path):
    program = compile_program(tmp_path, "chain.c", "-static")
    entries = re.findall(r"(\w+):.*jmp +\*", run("objdump", "-dj.plt", program).stdout)
    names = names_at(program, [int(address, 16) for address in entries])
    assert all(name.endswith("@plt") for name in names)
    assert {"strlen@plt", "memcmp@plt", "strchr@plt"} <= set(names)


@pytest.mark.full
@pytest.mark.parametrize("flags", ["", "-buildmode=pie"])
def test_stripped_go_keeps_its_names(flags, tmp_path):
    program = compile_go(tmp_path, *flags.split())
    own = {name: code for name, code in functions_of(program).items() if name.startswith("main.")}
    run("strip", program)
    assert "main.cold" in own
    assert names_at(program, [code[-1] for code in own.values()]) == list(own)


def test_vdso(tmp_path):
    start, end = (int(bound, 16) for bound in
                  re.search(r"(\w+)-(\w+) .*\[vdso]", Path("/proc/self/maps").read_text()).groups())
    (tmp_path / "[vdso]").write_bytes(ctypes.string_at(start, end - start))
    exported = functions_of(tmp_path / "[vdso]", "-D")["__vdso_clock_gettime@@LINUX_2.6"]
    code = run("objdump", "-d", f"--start-address={exported.start}",
               f"--stop-address={exported.stop}", tmp_path / "[vdso]").stdout
    bodies = [int(target, 16) for target in re.findall(r"jmp +(\w+)", code) if len(exported) < 16]
    assert set(names_at("[vdso]", [exported.start, *bodies], root=tmp_path)) == {
        "__vdso_clock_gettime"}


@pytest.fixture(scope="module")
def kallsyms():
    """The names at each address of the core kernel's code."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    aliases = defaultdict(set)
    for line in Path("/proc/kallsyms").read_text().splitlines():
        address, kind, name, *module = line.split()
        aliases[int(address, 16)].add(name)
    starts = {name: address for address, names in aliases.items() for name in names}
    return {address: names for address, names in aliases.items()
            if starts["_stext"] < address < starts["_etext"]}


def test_static_functions_of_the_kernel_with_one_name_are_told_apart(kallsyms):
    places = defaultdict(list)
    for address, (name, *others) in kallsyms.items():
        if not others and address + 1 not in kallsyms:
            places[name].append(address)
    starts = max(places.values(), key=len)
    assert len(starts) > 1
    frames = ask(starts + [start + 1 for start in starts], TOOL, "kernel")
    variants = ["", *(f"#{number}" for number in range(2, len(starts) + 1))]
    assert [frame.variant for [frame] in frames] == 2 * variants


def test_kernel_names_agree_with_kallsyms(kallsyms):
    chosen = random.Random(1).sample(list(kallsyms), 500)
    for address, [frame] in zip(chosen, ask(chosen, TOOL, "kernel"), strict=True):
        assert (frame.kind, frame.module) == (KERNEL, "kernel")
        assert frame.name.split(".")[0] in {name.split(".")[0] for name in kallsyms[address]}

    assert ask([0xffff800000001000], TOOL, "kernel")[0][0].name == "[kernel, no symbol]"
    powerless = ask(chosen, "setpriv", "--bounding-set=-all", "--inh-caps=-all", TOOL, "kernel")
    assert {frame.name for [frame] in powerless} == {"[kernel, no symbol]"}
