"""Haskell and Agda, built with no profiling and no debug information."""
import shutil
from pathlib import Path

import pytest

from support.programs import require, run
from support.recording import CASES, record, share
from support.traces import folded, profile

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parent / "programs"


def record_agda(folder, source):
    """The trace, and the names of Foo's cost centres, the costliest first."""
    shutil.copy(CASES / "Foo.agda", folder)
    shutil.copy(source, folder)
    run(require("agda"), "-c", source.name, cwd=folder)
    trace = record(folder, "--frequency", 499, "--", folder / source.stem)
    own = {function["name"]: function["own"]["samples"]
           for function in profile("--cost-centre", "Foo:*", trace)["functions"]
           if function["module"] == "Foo"}
    assert set(own) <= {"append", "slow-reverse", "total", "countdown"}
    return trace, sorted(own, key=own.get, reverse=True)


def test_agda_reversing_one_long_list(tmp_path):
    """append takes 15,000 steps for each one of the others, which so get a sample or none."""
    trace, centres = record_agda(tmp_path, CASES / "KTest.agda")
    assert centres[0] == "append"

    stacks = folded(trace)
    assert share(stacks, "KTest.main", "Foo.total", "Foo.append") > 25
    assert share(stacks, "[garbage collection]") > 10
    assert share(stacks, "[truncated]") < 2


def test_agda_reversing_a_short_list_many_times(tmp_path):
    _, centres = record_agda(tmp_path, PROGRAMS / "Turns.agda")
    assert centres[:2] == ["append", "slow-reverse"]


@pytest.mark.parametrize("flags", [[], ["-dynamic", "-threaded"]], ids=["static", "dynamic"])
def test_haskell_functions_have_their_callers(tmp_path, flags):
    run(require("ghc"), "-O", *flags, "-outputdir", tmp_path, "-o", tmp_path / "tally",
        PROGRAMS / "Tally.hs")
    stacks = folded(record(tmp_path, "--", tmp_path / "tally"))
    names = {name for stack in stacks for name in stack.split(";")}

    # The first samples come before the daemon has read the run-time system's symbols.
    assert share(folded(tmp_path / "kiri.trace", "--from", "0.2s"), "[truncated]") < 3
    assert share(stacks, "Main.tally") > 5
    assert any(name.startswith("Data.Map.") for name in names)
    assert sum(count for stack, count in stacks.items()
               if "Main.power" in stack and "__gmp" in stack) > 20
    assert sum(count for stack, count in stacks.items()
               if stack.split(";")[-1].startswith("Main.unexported+0x")) > 20
    assert [name for name in names if "zi" in name and name.endswith("_info")] == []
