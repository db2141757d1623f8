"""A target chooses the paths in its files, what lies at them, and every byte that is read."""
import ctypes
import lzma
import os
import random
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from support.naming import (QUICK_BUILDS, TOOL, UNNAMED, Build, Frame, build_id_path,
                            compile_program, functions_of, names_at, share_with_dwz,
                            split_off_debug_file)
from support.programs import run
from support.recording import wait_until

pytestmark = pytest.mark.slow
IN_OPEN = 0x20


def chains(program, addresses, root=None):
    """Those of `inner`, with `root` as the target's root."""
    path = f"/{program.relative_to(root)}" if root else program
    return set(names_at(path, addresses, root=root or "/", timeout=20))


def move(path, to):
    to.parent.mkdir(parents=True, exist_ok=True)
    return path.rename(to)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root" / "bin").mkdir(parents=True)
    return tmp_path / "root"


@pytest.mark.parametrize("place", ["build id", "bin/chain.debug", "bin/.debug/chain.debug",
                                   "usr/lib/debug/bin/chain.debug"])
def test_debug_files_are_found_in_the_targets_root(place, root):
    program = compile_program(root / "bin", "chain.c")
    inner = functions_of(program)["inner"]
    move(split_off_debug_file(program),
         root / (build_id_path(program) if place == "build id" else place))
    assert chains(program, inner, root) == {"inner", "inner;spin"}


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_a_debug_file_of_another_build_is_ignored(flags, root, tmp_path):
    program = compile_program(root / "bin", "chain.c", *flags.split())
    inner = functions_of(program)["inner"]
    debug = split_off_debug_file(program)
    other = compile_program(tmp_path, "chain.c", "-Dinner=impostor", "-Dsink=other", "-DNDEBUG",
                            "-fno-align-loops", *flags.split())
    shutil.copy(split_off_debug_file(other), debug)
    if not flags:
        move(other.with_suffix(".debug"), root / build_id_path(program))
    assert chains(program, inner, root) == {f"chain+{inner.start:#x}"}


def test_a_dwo_file_of_another_build_is_ignored(root, tmp_path):
    program = compile_program(root / "bin", "chain.c", "-gsplit-dwarf")
    compile_program(tmp_path, "chain.c", "-gsplit-dwarf", "-Dspin=impostor")
    shutil.copy(tmp_path / "chain.dwo", root / "bin")
    assert chains(program, functions_of(program)["inner"], root) == {"inner"}


class OpenWatch:
    """Tells whether anything has opened a path, even without blocking."""

    def __init__(self, path):
        libc = ctypes.CDLL(None)
        self.events = open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0)
        assert libc.inotify_add_watch(self.events.fileno(), bytes(path), IN_OPEN) >= 0

    def was_opened(self):
        with self.events:
            return bool(self.events.read(4096))


def share_by_absolute_path(program):
    share_with_dwz(program, program.with_name("shared.debug"))


COMPANIONS = [
    pytest.param(QUICK_BUILDS["debuglink"], "chain.debug", id="debuglink"),
    pytest.param(QUICK_BUILDS["gcc-split"], "chain.dwo", id="dwo"),
    pytest.param(QUICK_BUILDS["gcc-split4"], "chain.dwo", id="dwo4"),
    pytest.param(QUICK_BUILDS["gcc-dwp"], "chain.dwp", id="dwp"),
    pytest.param(Build("gcc", steps=(share_by_absolute_path,)), "shared.debug", id="dwz",
                 marks=pytest.mark.full),
]


@pytest.mark.parametrize("build, name", COMPANIONS)
def test_a_fifo_in_a_files_place_does_not_hang(build, name, tmp_path):
    program = build.link(tmp_path)
    inner = functions_of(program)["inner"]
    assert "inner;spin" in chains(build.finish(program), inner)
    (tmp_path / name).unlink()
    os.mkfifo(tmp_path / name)
    assert "inner;spin" not in chains(program, inner)
    run(TOOL, "inlined", program, timeout=20)


@pytest.mark.parametrize("build, name", COMPANIONS)
@pytest.mark.parametrize("climbs", [False, True])
def test_no_path_leads_out_of_the_root(build, name, climbs, root, tmp_path):
    """The right file lies outside: where the program was built, and where a symlink points."""
    built = build.link(tmp_path)
    inner = functions_of(built)["inner"]
    program = move(build.finish(built), root / "bin" / "chain")
    (root / "bin" / name).symlink_to(f"../../{name}" if climbs else tmp_path / name)
    watch = OpenWatch(tmp_path / name)
    assert "inner;spin" not in chains(program, inner, root)
    assert not watch.was_opened()


def with_section(program, name, contents):
    (program.parent / "contents").write_bytes(contents)
    run("objcopy", f"--add-section={name}=contents", program, cwd=program.parent)


def sections_of(program):
    """Each section's place in the header table, and its contents' offset and size."""
    table = struct.unpack_from("<Q", program.read_bytes(), 0x28)[0]
    rows = re.findall(r"\[ *(\d+)] (\.\S+) +\S+ +\w+ (\w+) (\w+)",
                      run("readelf", "-SW", program).stdout)
    return {name: (table + 64 * int(index), int(offset, 16), int(size, 16))
            for index, name, offset, size in rows}


def redirect_section(program, name, contents, size=None, flags=0):
    """Points a section at new contents; past them, up to `size`, the file has a hole."""
    header = sections_of(program)[name][0]
    size = size or len(contents)
    with program.open("r+b") as file:
        offset = (file.seek(0, os.SEEK_END) + 7) & ~7
        os.pwrite(file.fileno(), contents, offset)
        file.truncate(offset + size)
        os.pwrite(file.fileno(), struct.pack("<QQQQ", flags, 0, offset, size), header + 8)


def zlib_bomb(program):
    size = 128 << 20
    redirect_section(program, ".debug_info",
                     struct.pack("<QQQ", 1, size, 1) + zlib.compress(bytes(size), 1), flags=0x800)


def xz_bomb(program):
    run("strip", program)
    with_section(program, ".gnu_debugdata", lzma.compress(bytes(64 << 20), preset=0))


def hole_as(name):
    return lambda program: redirect_section(program, name, b"", 64 << 30)


@pytest.mark.unsanitized
@pytest.mark.parametrize("bomb", [zlib_bomb, xz_bomb, *map(hole_as, [
    ".debug_info", ".debug_line", ".symtab", ".strtab", ".shstrtab", ".eh_frame", ".rela.dyn"])])
def test_bombs_take_little_memory(bomb, tmp_path):
    program = compile_program(tmp_path, "chain.c")
    inner = functions_of(program)["inner"]
    bomb(program)
    result = run("prlimit", f"--as={48 << 20}", f"--fsize={8 << 20}", TOOL, "addresses", program,
                 input=f"{inner.start:x}\n0\n", timeout=20)
    assert re.match(r"inner|chain", Frame.parse(result.stdout.split("\n")[0]).name)


@pytest.mark.parametrize("change", ["overwritten", "truncated"])
def test_a_file_changed_in_place_gives_no_wrong_name(change, tmp_path):
    program = compile_program(tmp_path, "chain.c")
    inner = functions_of(program)["inner"]
    impostor = program.read_bytes().replace(b"inner", b"wrong").replace(b"spin", b"fake")
    with subprocess.Popen([TOOL, "addresses", program], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as tool:
        wait_until(lambda: Path(f"/proc/{tool.pid}/syscall").read_text().startswith("0 0x0 "))
        os.utime(program, (1, 1))
        program.write_bytes(impostor if change == "overwritten" else b"")
        output = tool.communicate("".join(f"{address:x}\n" for address in inner), timeout=20)[0]
    assert tool.returncode == 0
    frames = [Frame.parse(line) for line in output.splitlines() if line]
    assert len(frames) == len(inner)
    assert all(frame.name == "inner" or frame.kind == UNNAMED for frame in frames)


@pytest.mark.parametrize("name", ["gcc", "clang", "gcc-dwp"])
def test_damaged_files_always_get_an_answer(name, tmp_path):
    build = QUICK_BUILDS[name]
    program = build.finish(build.link(tmp_path))
    addresses = [address for code in functions_of(program).values() for address in code[::4]]
    victim = tmp_path / "chain.dwp" if "dwp" in name else program
    original, sections = victim.read_bytes(), list(sections_of(victim).values())
    generator = random.Random(5)
    for _ in range(int(os.environ.get("KIRI_DAMAGE_ROUNDS", 60))):
        damaged = bytearray(original)
        for header, offset, size in generator.sample(sections, 6):
            start, size = (header, 64) if generator.random() < 0.1 else (offset, size)
            for _ in range(generator.choice([1, 2, 8])):
                damaged[start + generator.randrange(size or 1)] = generator.choice(
                    [0, 1, 0x7f, 0xff, generator.randrange(256)])
        victim.write_bytes(damaged)
        output = run(TOOL, "addresses", program, timeout=20,
                     input="".join(f"{address:x}\n" for address in addresses)).stdout
        assert output.count("\n\n") >= len(addresses)
