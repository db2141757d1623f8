"""In each language, the default report opens with the program's own function, and no other."""
import itertools
import re
from pathlib import Path

import pytest

from support.programs import ROOT, conda_environment, require, run
from support.recording import CASES, build, record
from support.runtimes import build_go
from support.traces import analyze

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parents[1] / "programs"


def opening_rows(trace):
    """The functions of the first table, with 2% or more, less markers such as [other]."""
    lines = analyze(trace).stdout.splitlines()
    heading = next(number for number, line in enumerate(lines) if " FUNCTION" in line)
    assert max(map(len, lines)) < 200
    rows = itertools.takewhile(lambda line: re.match(r" *[\d.]+%", line), lines[heading + 1:])
    names = (row[lines[heading].index("FUNCTION"):].split("  ")[0] for row in rows
             if float(row.split("%")[0]) >= 2)
    return [name for name in names if not name.startswith("[")]


def assert_opens_with(trace, first, own):
    rows = opening_rows(trace)
    assert re.search(first, rows[0]) and all(re.search(own, name) for name in rows), rows


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-g"), ("clang++", "-g"), ("g++", "-g -static"), ("g++", "-fno-inline")])
def test_cxx(tmp_path, compiler, flags):
    trace = record(tmp_path, "--", build("shop.cc", tmp_path, *flags.split(), compiler=compiler))
    assert_opens_with(trace, r"shop::(load|validate|index)", r":(shop::|main|_start)")


@pytest.mark.parametrize("flags", ["-g", "-Csymbol-mangling-version=v0"])
@pytest.mark.parametrize("release", ["debian", pytest.param("newest", marks=pytest.mark.matrix)])
def test_rust(tmp_path, release, flags):
    rustc = (require("/usr/bin/rustc") if release == "debian"
             else conda_environment("rust", "rust") / "bin/rustc")
    run(rustc, "-O", flags, "-Clinker=gcc", PROGRAMS / "report.rs", cwd=tmp_path)
    assert_opens_with(record(tmp_path, "--", tmp_path / "report"), "report::label",
                      r"report::|:main|:_start")


@pytest.mark.parametrize("release, flags", [("debian", []), ("1.26", ["-ldflags=-s -w"])])
def test_go(tmp_path, release, flags):
    trace = record(tmp_path, "--", build_go(PROGRAMS / "report.go", tmp_path, release, *flags))
    assert_opens_with(trace, r"main\.label", r"main\.")


def test_elixir(tmp_path):
    trace = record(tmp_path, "--", require("elixir"), CASES / "lattice.exs", 100000)
    assert_opens_with(trace, "Demo", "Demo|elixir_compiler")


def test_haskell(tmp_path):
    run(require("ghc"), "-O", "-outputdir", tmp_path, "-o", tmp_path / "tally",
        ROOT / "tests/daemon/runtimes/programs/Tally.hs")
    assert_opens_with(record(tmp_path, "--", tmp_path / "tally"), "Main", "Main")


def test_a_distributions_binary(tmp_path):
    lines = "".join(f"{number * 7919 % 10**6}\n" for number in range(10**6))
    assert_opens_with(record(tmp_path, "--", "sort", "--parallel=1", input=lines), "sort", "sort")
