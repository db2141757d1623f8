"""Haskell and Agda, built with no profiling, against what GHC's own profiler says."""
import re
from pathlib import Path

import pytest

from support.counting import Counts, changed_files, counting
from support.haskell import toolchain
from support.recording import CASES, record, running, share
from support.traces import analyze, folded, profile

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module", params=["9.0", pytest.param("9.6", marks=pytest.mark.matrix)])
def tools(request):
    with toolchain(request.param) as chosen:
        yield chosen


@pytest.fixture(scope="module")
def ktest(tools):
    return record(tools.folder, "--frequency", 499, "--calls=Foo:*", "--",
                  *tools.agda(CASES / "KTest.agda", CASES / "Foo.agda"), name="ktest.trace")


def ranking(trace, *flags):
    functions = [function for function in profile(trace, *flags)["functions"]
                 if not function["name"].startswith("[")]
    return {function["name"]: function["own"]["time"]
            for function in sorted(functions, key=lambda each: -each["own"]["time"])}


def test_a_thunk_is_under_the_function_that_built_it(ktest):
    stacks = folded(ktest)
    assert share(stacks, "Foo.append") > 25
    assert share(stacks, "KTest.main", "Foo.slow-reverse", "Foo.append") == \
        share(stacks, "Foo.append")
    assert share(stacks, "Foo.total") < 1
    assert share(stacks, "[garbage collection]") > 10
    assert share(stacks, "[truncated]") < 2
    assert "of Foo.append is for Foo.slow-reverse" in analyze(ktest).stdout


def test_the_run_time_systems_work_goes_to_its_cause(ktest):
    stacks = folded(ktest)
    assert share(stacks, "threadPaused", "Foo.append") > 0.9 * share(stacks, "threadPaused") > 0


def test_entries_are_counted(ktest):
    calls = Counts(ktest).calls
    assert calls["append"] == pytest.approx(112_507_500, rel=0.001)
    assert calls["slow-reverse"] == calls["total"] == 15_001
    assert re.search(rf"^ +append +Foo .* {calls['append']} ",
                     analyze("-f", "tree", ktest).stdout, re.M)


def test_agda_reversing_a_short_list_many_times(tools):
    trace = record(tools.folder, "--", *tools.agda(PROGRAMS / "Turns.agda", CASES / "Foo.agda"))
    assert list(ranking(trace, "--cost-centre", "Foo:*"))[:2] == ["append", "slow-reverse"]


def test_several_possible_builders_are_listed(tools):
    trace = record(tools.folder, "--", *tools.ghc(PROGRAMS / "Builders.hs", "builders"))
    stacks = folded(trace)
    assert share(stacks, "Main.lengths", "Main.measure") == share(stacks, "Main.measure") > 20
    assert share(stacks, "Main.consume", "Main.measure") == 0
    callers = analyze("-f", "callers", "--focus", "Main.weigh", trace).stdout
    assert re.search(r"maybe via Main.(light or Main.heavy|heavy or Main.light)", callers)


@pytest.mark.matrix
@pytest.mark.parametrize("flag", ["-optl-Wl,--no-gc-sections", "-dynamic"])
def test_a_large_program_that_a_wrapper_starts_has_callers_at_once(tools, flag):
    command = tools.ghc(PROGRAMS / "Builders.hs", f"large{len(flag)}", flag)
    assert share(folded(record(tools.folder, "--", "env", *command)), "[truncated]") < 12


@pytest.fixture(scope="module")
def lazy(tools):
    return tools.ghc(CASES / "Lazy.hs", "lazy", "-g")


def test_dwarf_names_what_is_not_exported(tools, lazy):
    trace = record(tools.folder, "--", *lazy)
    charges = ranking(trace, "--mine")
    assert set(list(charges)[:3]) == {"ranked", "collatz", "histogram"}
    assert charges.get("report", 0) < 0.05 * sum(charges.values())
    assert re.search(r"Lazy.hs:9 +Main.collatz", analyze("-f", "lines", trace).stdout)
    assert "-g" not in analyze(trace).stdout


def test_entries_equal_those_of_a_profiled_build(tmp_path):
    with toolchain("9.0") as tools:
        tools.run(*tools.ghc(CASES / "Lazy.hs", "profiled", "-prof", "-fprof-auto-top"), "+RTS",
                  "-p")
        theirs = {}
        for name, entries in re.findall(r"^ +(\w+) +Main +\S+ +\d+ +(\d+) ",
                                        (tools.folder / "profiled.prof").read_text(), re.M):
            theirs[name] = theirs.get(name, 0) + int(entries)
        trace = record(tools.folder, "--calls", "--", *tools.ghc(CASES / "Lazy.hs", "lazy", "-g"))
        ours = Counts(trace).calls
    for name in "collatz", "ranked", "score":
        assert ours[name] == theirs[name] > 0


def test_a_running_program_is_counted_and_restored(tools, tmp_path):
    command = tools.ghc(PROGRAMS / "Tally.hs", "endless", "-threaded")
    with running(*command, "again", cwd=tools.folder) as process:
        record(tmp_path, "--pid", process.pid, "--duration", "300ms")
        with counting(tmp_path / "counted", process, "--calls=Main:*,Data.Map:*", "--callers"):
            record(tmp_path, "--pid", process.pid, "--duration", "1s")
        assert process.poll() is None
        assert tools.prefix or not changed_files(process.pid)
    counts = Counts(tmp_path / "counted")
    assert counts.total("balance") + counts.total("link") > 1000
    assert {caller for caller, _ in counts.edges} == {None}


@pytest.mark.parametrize("flags", [[], ["-dynamic", "-threaded"]], ids=["static", "dynamic"])
def test_haskell_functions_have_their_callers(tools, flags):
    trace = record(tools.folder, "--", *tools.ghc(PROGRAMS / "Tally.hs", f"t{len(flags)}", *flags))
    stacks = folded(trace)
    names = {name for stack in stacks for name in stack.split(";")}

    # The first samples come before the daemon has seen the run-time system.
    assert share(folded(trace, "--from", "0.3s"), "[truncated]") < 3
    assert share(stacks, "[truncated]", "__gmpn_mulmod_bnm1") < 0.5
    assert share(stacks, "Main.tally") > 5
    assert any(name.startswith("Data.Map.") for name in names)
    assert sum(count for stack, count in stacks.items()
               if "Main.power" in stack and "__gmp" in stack) > 20
    assert sum(count for stack, count in stacks.items()
               if stack.split(";")[-1].startswith("Main.unexported+0x")) > 20
    assert [name for name in names if "zi" in name and name.endswith("_info")] == []
