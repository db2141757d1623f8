"""--calls in an Erlang VM that was started with no flag."""
import contextlib
import re
from pathlib import Path

import pytest

from support.counting import Counts, arenas, ask, counting, finish, ready
from support.programs import require, run
from support.recording import CASES, record, wait_until
from support.runtimes import erl_command, write_corpus
from support.traces import analyze

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parent / "programs"
WORK = "60000"


@pytest.fixture(params=["25", "29", *(pytest.param(name, marks=pytest.mark.matrix)
                                      for name in ("27", "28", "29-stripped"))])
def vm(request, tmp_path):
    run(require("erlc"), PROGRAMS / "counted.erl", cwd=tmp_path)
    with ready(*erl_command(request.param, tmp_path), "-noshell", "-s", "counted", "main",
               cwd=tmp_path) as process:
        yield process
        finish(process)


def test_calls_and_callers_are_exact_and_the_vm_is_restored(vm, tmp_path):
    with counting(tmp_path / "trace", vm, "--calls", "--callers"):
        assert ask(vm, "work") == WORK
    counts = Counts(tmp_path / "trace")
    assert (counts.calls["leaf/1"], counts.calls["left/1"]) == (120_000, 90_003)
    assert (counts.edges["left/1", "leaf/1"], counts.edges["right/1", "leaf/1"]) == (90_000, 30_000)
    assert counts.calls.get("sum/2") is None
    assert re.search(r"^counted:leaf/1 +120000 ", analyze("-f", "eprof", tmp_path / "trace").stdout,
                     re.M)
    assert not arenas(vm.pid)
    assert ask(vm, "work") == WORK


def test_modules_are_followed_as_they_are_loaded_and_replaced(vm, tmp_path):
    with counting(tmp_path / "trace", vm, "--calls=late:*"):
        assert [ask(vm, f"load {times}") for times in (1, 2, 3)] == ["500500", "1001000", "1501500"]
    assert Counts(tmp_path / "trace").calls["step/1"] == 3000
    assert ask(vm, "load 4") == "2002000"


@pytest.mark.parametrize("is_first", [False, True], ids=["theirs later", "theirs first"])
def test_otps_own_tracing_and_ours_are_both_right(vm, tmp_path, is_first):
    assert not is_first or ask(vm, "trace") == "1"
    with counting(tmp_path / "trace", vm):
        assert is_first or ask(vm, "trace") == "1"
        assert ask(vm, "work") == WORK
    assert Counts(tmp_path / "trace").calls["leaf/1"] == 120_000
    assert [ask(vm, line) for line in ("work", "traced", "untrace", "work")] == \
        [WORK, "240000", "1", WORK]


def test_a_killed_daemon_leaves_the_vm_running(vm, tmp_path):
    with contextlib.suppress(AssertionError), counting(tmp_path / "trace", vm) as daemon:
        daemon.kill()
    assert ask(vm, "work") == WORK
    wait_until(lambda: not arenas(vm.pid))
    assert ask(vm, "work") == WORK


@pytest.mark.parametrize("script", ["tokenizer.exs", "lattice.exs"])
def test_counts_equal_cprofs(tmp_path, script):
    command = [require("elixir"), PROGRAMS / "with_cprof.exs", CASES / script]
    arguments = [write_corpus(tmp_path)] if script == "tokenizer.exs" else []
    with ready(*command, "cprof", *arguments) as process:
        theirs = {name: int(count) for name, count in re.findall(r"([^;]+) (\d+);", ask(process))}
    with ready(*command, "plain", *arguments) as process, counting(tmp_path / "trace", process):
        ask(process)
    ours = {f"{each['module']}:{each['name']}": each["calls"] for each in
            Counts(tmp_path / "trace").all if each["calls"] and "compiler" not in each["module"]}
    assert ours == theirs and sum(theirs.values()) > 100_000


def test_a_launched_script_is_counted_from_its_first_call(tmp_path):
    trace = record(tmp_path, "--calls", "--", require("elixir"), CASES / "lattice.exs", 500)
    assert Counts(trace).calls["cost/2"] == 500_000
