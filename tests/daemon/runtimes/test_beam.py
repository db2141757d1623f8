"""Erlang and Elixir, on two releases of OTP, with and without frame pointers."""
import re
import subprocess
from pathlib import Path

import pytest

from support.programs import conda_environment, require, run
from support.recording import CASES, build, record, recording, running, share
from support.traces import analyze, folded, profile

PROGRAMS = Path(__file__).parent / "programs"
RUN, CONNECT = "'Elixir.Demo.Lattice':run/1", "'Elixir.Demo.Lattice':connect/2"


def having(stacks, pattern):
    found = {stack: count for stack, count in stacks.items() if re.search(pattern, stack)}
    assert sum(found.values()) >= 10, pattern
    return found


def percent_matching(stacks, pattern):
    matching = sum(count for stack, count in stacks.items() if re.search(pattern, stack))
    return 100 * matching / sum(stacks.values())


@pytest.fixture(scope="module", params=["25", "25 +JPperf true", "28", "28 +JPperf true"])
def jobs(request, tmp_path_factory):
    """The stacks of a VM that was attached to while it ran."""
    release, *flags = request.param.split()
    folder = tmp_path_factory.mktemp("jobs")
    erl = (require("erl") if release == "25"
           else conda_environment("erlang", "erlang=28") / "bin/erl")
    run(require("erlc"), PROGRAMS / "jobs.erl", cwd=folder)
    with running(erl, *flags, "-noshell", "-s", "jobs", "main", cwd=folder, text=True,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as vm:
        assert vm.stdout.readline() == "ready\n"
        with recording(folder / "kiri.trace", "--pid", vm.pid) as daemon:
            vm.communicate("go\n", timeout=120)
            assert "unknown" not in daemon.communicate(timeout=60)[1]
    for litter in f"/tmp/perf-{vm.pid}.map", f"/tmp/jit-{vm.pid}.dump":
        Path(litter).unlink(missing_ok=True)
    return folded("--no-inline", folder / "kiri.trace")


@pytest.mark.full
@pytest.mark.parametrize("native, caller", [
    ("phash2_1", "jobs:hashing/0"),
    ("erts_cmp_compound", "jobs:compare/3"),
    (r"\[garbage collection\];.*erts_garbage_collect", "jobs:repeat/2"),
    ("efile_readv", "jobs:reading/0"),
], ids=["BIF", "comparison", "collector", "dirty NIF"])
def test_native_frames_are_under_their_erlang_caller(jobs, native, caller):
    # Loading and compiling modules uses the same native code, for long if the disk is cold.
    stacks = {stack: count for stack, count in jobs.items()
              if not re.search(r"\b(code|code_server|erl_prim_loader|compile):", stack)}
    assert percent_matching(having(stacks, native), f"^init:.*;{caller};.*{native}") > 50


@pytest.mark.full
def test_busy_waiting_is_marked(jobs):
    assert percent_matching(having(jobs, r"\[scheduler busy-wait\]"), "erts_schedule;") == 100


@pytest.mark.full
def test_calls_that_are_over_leave_no_frames(jobs):
    true_stack = r"lc\$\^0/1-0-'/1;jobs:(left/1(;jobs:inner/1)?|right/3)(;jobs:leaf/1)?(;[^j].*)?$"
    assert percent_matching(having(jobs, "jobs:(left|right|inner|leaf)/"), true_stack) > 98


@pytest.mark.full
def test_replaced_module_is_named_by_the_version_that_ran(jobs):
    stacks = having(jobs, "changing:")
    for name in "first", "other", "third":
        assert share(stacks, "changing:run/0", f"changing:{name}/1") == pytest.approx(33, abs=15)


@pytest.fixture(scope="module")
def lattice(tmp_path_factory):
    return record(tmp_path_factory.mktemp("lattice"), "--", require("elixir"),
                  CASES / "lattice.exs", 100000)


@pytest.mark.full
def test_lattice_shows_run_above_connect(lattice):
    loop = having(folded(lattice), "Elixir.Demo")
    print(f"run/1 above connect/2: {percent_matching(loop, f'{RUN};.*{CONNECT}'):.1f}%")
    assert percent_matching(loop, f"{RUN};.*{CONNECT}") >= 85
    assert share(loop, "[truncated]") < 1

    cost, = (function for function in profile(lattice)["functions"] if function["name"] == "cost/2")
    assert (Path(cost["file"]).name, cost["line"]) == ("lattice.exs", 3)


@pytest.mark.full
def test_fprof_holds_real_terms(lattice, tmp_path):
    analyze("--format", "fprof", "--output", tmp_path / "fprof", lattice)
    script = """{ok, Terms} = file:consult("fprof"),
        io:format("~w", [[F || {_, {{'Elixir.Demo.Lattice', F, 2}, _, _, _}, _} <- Terms]]),
        halt()."""
    assert "connect" in run("erl", "-noshell", "-eval", script, cwd=tmp_path).stdout


@pytest.mark.full
def test_calls_says_that_it_counts_native_functions_only(tmp_path):
    trace = record(tmp_path, "--calls=phash2_1", "--", require("erl"), "-noshell", "-eval",
                   "timer:sleep(300), halt().")
    report = analyze(trace)
    assert "native functions only" in report.stdout + report.stderr


def test_unknown_layout_gives_a_warning_and_native_frames(tmp_path):
    trace = record(tmp_path, "--", build(PROGRAMS / "strange_vm.c", tmp_path, "-rdynamic",
                                         name="beam.smp"))
    report = analyze(trace)
    assert "known layout" in report.stdout + report.stderr
    assert share(folded(trace), "_start", "main", "emulate") > 90
