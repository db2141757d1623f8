"""Names addresses with the daemon's code, and builds one program in every way that matters."""
import json
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from support.programs import BUILD, CACHE, ROOT, require, run
from support.recording import build

TOOL = BUILD / "tests" / "objects" / "name_tool"
PROGRAMS = ROOT / "tests" / "objects" / "programs"
NATIVE, UNNAMED, KERNEL = range(3)


class Frame(NamedTuple):
    kind: int
    name: str
    module: str
    declared_file: str
    declared_line: int
    file: str
    line: int
    variant: str
    shared_with: str

    @classmethod
    def parse(cls, text):
        return cls(*(kind(field) for kind, field
                     in zip(cls.__annotations__.values(), text.split("\t"))))


def ask(addresses, *command, **options):
    """For each address its frames, outermost first."""
    output = run(*command, input="".join(f"{address:#x}\n" for address in addresses), **options)
    return [[Frame.parse(line) for line in answer.split("\n")]
            for answer in output.stdout.split("\n\n")[:-1]]


def frames_at(path, addresses, root="/", **options):
    return ask(addresses, TOOL, "addresses", path, root, **options)


def names_at(path, addresses, **options):
    return [";".join(frame.name for frame in frames)
            for frames in frames_at(path, addresses, **options)]


def functions_of(path, *flags):
    """According to nm: each sized function's addresses."""
    rows = (line.split(" ", 3) for line in run("nm", "-S", *flags, path).stdout.splitlines())
    return {row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in set("tTwW")}


def places_by_llvm(path, addresses):
    """For each address the file name and line of each frame, outermost first."""
    output = run(require("llvm-symbolizer"), "--output-style=JSON", "--obj", path,
                 input="".join(f"{address:#x}\n" for address in addresses)).stdout
    return [[(Path(frame["FileName"]).name, frame["Line"])
             for frame in reversed(json.loads(line)["Symbol"])] for line in output.splitlines()]


def build_id_path(path):
    digits = re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]
    return f"usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug"


def compile_program(folder, source, *flags, compiler="gcc"):
    program = folder / Path(source).stem
    run(require(compiler), "-O2", "-g", "-o", program.name, PROGRAMS / source, *flags, cwd=folder)
    return program


def build_namesakes(folder, files, *flags, compiler="gcc"):
    """A program whose two files each have a static `work`. The first takes 75% of the time."""
    for file, macros in zip(files, (["ENTRY first", "SECONDS 0.3", "MAIN"],
                                    ["ENTRY second", "SECONDS 0.1"])):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text("".join(f"#define {macro}\n" for macro in macros)
                                   + (PROGRAMS / "namesake.c").read_text())
    return build(folder / files[0], folder, folder / files[1], *flags, compiler=compiler,
                 name="namesakes")


def build_identical(folder, linker, *flags):
    require(f"ld.{linker}")
    return build(PROGRAMS / "identical.c", folder, "-ffunction-sections", f"-fuse-ld={linker}",
                 "-Wl,--icf=all", *flags)


def compile_rust(folder, *flags, source="chain.rs"):
    # Debian's compiler, whatever else is installed.
    run(require("/usr/bin/rustc"), "-O", *flags, PROGRAMS / source, cwd=folder)
    return folder / Path(source).stem


def compile_go(folder, *flags):
    run("env", f"GOCACHE={CACHE / 'go-build'}", "CGO_ENABLED=0", require("go"), "build", *flags,
        "-o", "chain", PROGRAMS / "chain.go", cwd=folder)
    return folder / "chain"


def split_off_debug_file(program, link=True):
    debug = program.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), program)
    return debug


def compress(method):
    return lambda program: run("objcopy", f"--compress-debug-sections={method}", program)


def share_with_dwz(program, shared="shared.debug", *flags):
    twin = shutil.copy(program, program.with_name("twin"))
    run(require("dwz"), *flags, "-m", shared, program, twin, cwd=program.parent)


def share_by_debug_sup(program):
    share_with_dwz(program, "shared.debug", "--dwarf-5")
    assert ".debug_sup" in run("readelf", "-S", program).stdout


def package_with(tool):
    def package(program):
        run(require(tool), "-e", program, "-o", f"{program}.dwp", cwd=program.parent)
        for part in program.parent.glob("*.dwo"):
            part.unlink()
    return package


def keep_mini_debug_info(program):
    symbols = split_off_debug_file(program, link=False)
    run("objcopy", "--strip-debug", symbols)
    run(require("xz"), symbols)
    run("objcopy", f"--add-section=.gnu_debugdata={symbols}.xz", program)


class Build(NamedTuple):
    compiler: str
    flags: str = ""
    steps: tuple = ()
    has_dwarf: bool = True

    def link(self, folder):
        return compile_program(folder, "chain.c", *self.flags.split(), compiler=self.compiler)

    def finish(self, program):
        for step in self.steps:
            step(program)
        return program


QUICK_BUILDS = {
    "gcc": Build("gcc"),
    "gcc-dwarf4": Build("gcc", "-gdwarf-4"),
    "gcc-dwarf64": Build("gcc", "-gdwarf64"),
    "gcc-no-pie": Build("gcc", "-no-pie"),
    "gcc-static": Build("gcc", "-static"),
    "gcc-lto": Build("gcc", "-flto"),
    "gcc-split": Build("gcc", "-gsplit-dwarf"),
    "gcc-split4": Build("gcc", "-gsplit-dwarf -gdwarf-4"),
    "gcc-dwp": Build("gcc", "-gsplit-dwarf -gdwarf-4", (package_with("dwp"),)),
    "clang": Build("clang"),
    "clang-dwarf4": Build("clang", "-gdwarf-4"),
    "clang-lines-only": Build("clang", "-gline-tables-only"),
    "clang-split": Build("clang", "-gsplit-dwarf"),
    "clang-split4": Build("clang", "-gsplit-dwarf -gdwarf-4"),
    "clang-dwp": Build("clang", "-gsplit-dwarf", (package_with("llvm-dwp"),)),
    "zlib": Build("gcc", steps=(compress("zlib"),)),
    "zlib-gnu": Build("gcc", steps=(compress("zlib-gnu"),)),
    "zstd": Build("gcc", steps=(compress("zstd"),)),
    "debuglink": Build("gcc", steps=(split_off_debug_file,)),
    "debuglink-checksum": Build("gcc", "-Wl,--build-id=none", (split_off_debug_file,)),
    "no-dwarf": Build("gcc", "-g0", has_dwarf=False),
    "minidebuginfo": Build("gcc", steps=(keep_mini_debug_info,), has_dwarf=False),
}
FULL_BUILDS = {
    "gcc-static-pie": Build("gcc", "-static-pie"),
    "gcc-gold": Build("gcc", "-fuse-ld=gold"),
    "gcc-mold": Build("gcc", "-fuse-ld=mold"),
    "gcc-mold-static": Build("gcc", "-fuse-ld=mold -static"),
    "clang-lld": Build("clang", "-fuse-ld=lld"),
    "clang-lld-no-pie": Build("clang", "-fuse-ld=lld -no-pie"),
    "clang-lld-static": Build("clang", "-fuse-ld=lld -static"),
    "clang-thin-lto": Build("clang", "-fuse-ld=lld -flto=thin"),
    "dwz": Build("gcc", steps=(share_with_dwz,)),
    "dwz-debug-sup": Build("gcc", steps=(share_by_debug_sup,)),
    "dwz-debuglink": Build("gcc", steps=(share_with_dwz, split_off_debug_file)),
}
BUILDS = [*(pytest.param(build, id=name) for name, build in QUICK_BUILDS.items()),
          *(pytest.param(build, id=name, marks=pytest.mark.full)
            for name, build in FULL_BUILDS.items())]
