"""--alloc on the heaps of GHC and of Erlang, against their own profilers."""
import re
from pathlib import Path

import pytest

from support.haskell import toolchain
from support.programs import require, run
from support.recording import CASES, SAMPLED, record, share
from support.runtimes import erl_command
from support.traces import analyze, by_name, folded, profile

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("version", ["9.0", pytest.param("9.6", marks=pytest.mark.matrix)])
def test_agdas_allocation_and_its_collections_go_to_append(version):
    with toolchain(version) as tools:
        command = tools.agda(CASES / "KTest.agda", CASES / "Foo.agda")
        trace = record(tools.folder, "--alloc", "--", *command)
        stacks = folded("--metric", "allocated", trace)
        assert share(stacks, "Foo.slow-reverse", "Foo.append") > 85
        assert re.search(r"%alloc\n\n(.+\n)*?append +Foo .* (9\d|100)\.\d\n",
                         analyze("-f", "tree", trace).stdout)
        report = analyze("--mine", trace).stdout
        assert "shared out by what each function allocated" in report
        assert share(folded("--mine", trace), "Foo.append") > 85


def test_haskells_allocation_agrees_with_ghcs_figures():
    with toolchain("9.0") as tools:
        tools.run(*tools.ghc(CASES / "Lazy.hs", "profiled", "-prof", "-fprof-auto-top"), "+RTS",
                  "-p")
        theirs = dict(re.findall(r"^(\w+) +Main +\S+ +\S+ +(\S+)$",
                                 (tools.folder / "profiled.prof").read_text(), re.M))
        # Its whole stack is so deep that few samples would stand for much.
        printed = run(SAMPLED, "--alloc=64K", "--max-stack=64K", "--",
                      *tools.ghc(CASES / "Lazy.hs", "lazy", "-g", "-rtsopts"),
                      "+RTS", "-s", cwd=tools.folder).stderr
        report = profile("--metric", "allocated", "--mine", tools.folder / "kiri.trace")
    total = int(re.search(r"([\d,]+) bytes allocated", printed)[1].replace(",", ""))
    assert report["summary"]["recorded"]["amount"] == pytest.approx(total, rel=0.05)
    for name in "ranked", "histogram", "score":
        assert by_name(report)[name]["own"]["percent"] == pytest.approx(float(theirs[name]), abs=6)


@pytest.mark.parametrize("release", [
    "25", "29", *(pytest.param(name, marks=pytest.mark.matrix) for name in ("27", "28"))])
def test_erlangs_allocation_agrees_with_tprof(tmp_path, release):
    run(require("erlc"), PROGRAMS / "heaps.erl", cwd=tmp_path)
    printed = run(*erl_command("29", tmp_path), "-noshell", "-s", "heaps", "measured",
                  cwd=tmp_path).stdout
    theirs = {name: int(size) for name, size in map(str.split, printed.splitlines())
              if int(size) > 10**6}
    trace = record(tmp_path, "--alloc=32K", "--", *erl_command(release, tmp_path), "-noshell", "-s",
                   "heaps", "main")
    ours = by_name(profile("--metric", "allocated", "--cost-centre", "heaps:*", trace))
    whole = sum(theirs.values())
    assert sum(ours[name]["own"]["amount"] for name in theirs) == pytest.approx(whole, rel=0.05)
    assert {name: ours[name]["own"]["amount"] for name in theirs} == pytest.approx(theirs,
                                                                                   abs=whole / 10)
