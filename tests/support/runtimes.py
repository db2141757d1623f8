"""Releases of the language runtimes: Debian's, and others from conda-forge."""
import os
import random
from pathlib import Path

from support.programs import CACHE, conda_environment, require, run


def emulator_of(release):
    prefix = conda_environment(f"erlang-{release}", f"erlang={release}")
    return next(prefix.glob("lib/erlang/erts-*/bin/beam.smp"))


def erl_command(release, folder):
    """`release` is such as "29", or "29-stripped" for a copy in `folder`. Debian's is 25."""
    if release == "25":
        return [require("erl")]
    emulator = emulator_of(release.removesuffix("-stripped"))
    programs = emulator.parent
    if release.endswith("-stripped"):
        programs = folder / "bin"
        programs.mkdir()
        for program in set(emulator.parent.iterdir()) - {emulator}:
            (programs / program.name).symlink_to(program)
        run("strip", "-o", programs / emulator.name, emulator)
    return ["env", f"ROOTDIR={emulator.parents[2]}", f"BINDIR={programs}", "EMU=beam",
            "PROGNAME=erl", programs / "erlexec"]


def node_program(release):
    return conda_environment(f"node-{release}", f"nodejs={release}") / "bin" / "node"


def java_programs(release):
    """The folder of its programs. Debian's is 17."""
    if release == "17":
        return Path(require("java")).parent
    return conda_environment(f"jdk-{release}", f"openjdk={release}") / "bin"


def write_corpus(folder):
    """Lines of kana, for tokenizer.exs."""
    chance = random.Random(1)
    lines = ("".join(chr(chance.randrange(0x3042, 0x3060)) for _ in range(40)) for _ in range(200))
    (folder / "corpus.txt").write_text("\n".join(lines), encoding="utf-8")
    return folder / "corpus.txt"


def build_go(source, folder, release, *flags):
    """`release` is "debian", or such as "1.26"."""
    go = (require("go") if release == "debian"
          else conda_environment(f"go-{release}", f"go-nocgo={release}") / "bin" / "go")
    program = folder / Path(source).stem
    run(go, "build", *flags, "-o", program, source, timeout=600,
        env={**os.environ, "GOCACHE": str(CACHE / "go"), "GOPATH": str(folder), "CGO_ENABLED": "1",
             "CC": "gcc", "GOTOOLCHAIN": "local"})
    return program
