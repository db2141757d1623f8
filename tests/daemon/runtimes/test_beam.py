"""Erlang and Elixir, on several releases of OTP, with and without frame pointers and symbols."""
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.naming import functions_of
from support.programs import require, run
from support.recording import CASES, build, record, recording, running, share, wait_until
from support.runtimes import emulator_of, erl_command, write_corpus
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


def with_native_names(stacks, emulator):
    """Names a stripped emulator's functions as nm does in the original."""
    names = {code.start: name for name, code in functions_of(emulator).items()}
    named = Counter()
    for stack, count in stacks.items():
        named[re.sub(r"beam\.smp\+0x(\w+)", lambda match: names.get(int(match[1], 16), match[0]),
                     stack)] += count
    return named


@pytest.fixture(scope="module", params=[
    "25", "25 +JPperf true", "29", "29-stripped",
    *(pytest.param(name, marks=pytest.mark.matrix)
      for name in ("27", "28", "28 +JPperf true", "29 +JPperf true")),
])
def build_of_vm(request):
    return request.param


@pytest.fixture(scope="module")
def jobs(build_of_vm, tmp_path_factory):
    """The stacks of a VM that was attached to while it ran."""
    release, *flags = build_of_vm.split()
    folder = tmp_path_factory.mktemp("jobs")
    erl = erl_command(release, folder)
    run(require("erlc"), PROGRAMS / "jobs.erl", cwd=folder)
    with running(*erl, *flags, "-noshell", "-s", "jobs", "main", cwd=folder, text=True,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as vm:
        assert vm.stdout.readline() == "ready\n"
        with recording(folder / "kiri.trace", "--pid", vm.pid) as daemon:
            vm.communicate("go\n", timeout=120)
            assert "unknown" not in daemon.communicate(timeout=60)[1]
    for litter in f"/tmp/perf-{vm.pid}.map", f"/tmp/jit-{vm.pid}.dump":
        Path(litter).unlink(missing_ok=True)
    if release.endswith("stripped"):
        return with_native_names(folded("--no-inline", folder / "kiri.trace"), emulator_of("29"))
    return folded("--no-inline", folder / "kiri.trace")


@pytest.mark.full
@pytest.mark.parametrize("native, caller", [
    ("erlang:phash2/1", "jobs:hashing/0"),
    ("erts_cmp_compound", "jobs:compare/3"),
    (r"\[garbage collection\]", "jobs:repeat/2"),
    ("efile_readv", "jobs:reading/0"),
], ids=["BIF", "comparison", "collector", "dirty NIF"])
def test_native_frames_are_under_their_erlang_caller(jobs, native, caller):
    # Loading and compiling modules uses the same native code, for long if the disk is cold.
    stacks = {stack: count for stack, count in jobs.items()
              if not re.search(r"\b(code|code_server|erl_prim_loader|compile):", stack)}
    assert percent_matching(having(stacks, native), f"^init:.*;{caller};.*{native}") > 50


@pytest.mark.full
def test_busy_waiting_is_marked(jobs, build_of_vm):
    spinning = having(jobs, r"\[scheduler busy-wait\]")
    # A dirty scheduler may spin for its queue's lock before it has let go of its last process.
    assert percent_matching(spinning, "jobs:") < 1
    assert "stripped" in build_of_vm or percent_matching(spinning, "erts_schedule;") == 100


@pytest.mark.full
def test_calls_that_are_over_leave_no_frames(jobs):
    true_stack = r"lc\$\^0/1-0-'/1;jobs:(left/1(;jobs:inner/1)?|right/3)(;jobs:leaf/1)?(;[^j].*)?$"
    assert percent_matching(having(jobs, "jobs:(left|right|inner|leaf)/"), true_stack) > 98


@pytest.mark.full
def test_replaced_module_is_named_by_the_version_that_ran(jobs):
    stacks = having(jobs, "changing:")
    for name in "first", "other", "third":
        assert share(stacks, "changing:run/0", f"changing:{name}/1") == pytest.approx(33, abs=15)


@pytest.mark.full
def test_few_stacks_are_truncated(jobs):
    assert share(jobs, "[truncated]") < 3


@pytest.mark.full
@pytest.mark.parametrize("release", [
    "27", *(pytest.param(name, marks=pytest.mark.matrix) for name in ("25", "29", "29-stripped"))])
def test_launched_vm_has_the_callers_of_its_native_code(tmp_path, release):
    """While a VM starts, the address of a scheduler is also on its thread's stack."""
    run(require("erlc"), PROGRAMS / "jobs.erl", cwd=tmp_path)
    trace = record(tmp_path, "--", *erl_command(release, tmp_path), "-noshell", "-s", "jobs",
                   "hash")
    # The daemon learns where a scheduler keeps its process while the VM boots.
    stacks = folded(trace, "--from", f"{profile(trace)['summary']['duration'] // 2_000_000}ms")
    assert share(stacks, "jobs:hashing/0") > 30
    assert share(stacks, "[truncated]") < 3


@pytest.mark.full
def test_wall_time_in_a_dirty_nif_has_its_erlang_caller(tmp_path):
    """The wait began before the recording, so the daemon and not BPF finds the Erlang stack."""
    run(require("erlc"), PROGRAMS / "jobs.erl", cwd=tmp_path)
    os.mkfifo(tmp_path / "fifo")
    with running(require("erl"), "-noshell", "-s", "jobs", "block", cwd=tmp_path) as vm:
        wait_until(lambda: any(task.read_text() == "wait_for_partner"
                               for task in Path(f"/proc/{vm.pid}/task").glob("*/wchan")), 120)
        stacks = folded(record(tmp_path, "--wall", "--duration", "500ms", "--pid", vm.pid))
    assert share(stacks, "jobs:block/0", "efile_open") == share(stacks, "efile_open") > 0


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


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    return record(folder, "--", require("elixir"), CASES / "tokenizer.exs", write_corpus(folder), 4)


@pytest.mark.full
def test_a_function_that_ends_in_a_call_is_put_back(tokenizer):
    stacks = having(folded(tokenizer), "Elixir.Tok.Lattice':connect_node/4")
    assert share(stacks, "'Elixir.Tok.Lattice':build/3", "'Elixir.Tok':tokenize/3") > 95


@pytest.mark.full
def test_time_is_grouped_by_erlang_process(tokenizer):
    stacks = having(folded("--group", "task", tokenizer), "Elixir.Tok':tokenize/3")
    assert percent_matching(stacks, "^[^;]*big") == pytest.approx(75, abs=6)
    assert percent_matching(stacks, "^[^;]*small") == pytest.approx(25, abs=6)


@pytest.mark.full
def test_bifs_have_their_erlang_names(tokenizer):
    assert having(folded(tokenizer), "ets:lookup/2")
    assert not share(folded(tokenizer), "ets_lookup_2")


def test_unknown_layout_gives_a_warning_and_native_frames(tmp_path):
    trace = record(tmp_path, "--", build(PROGRAMS / "strange_vm.c", tmp_path, "-rdynamic",
                                         name="beam.smp"))
    report = analyze(trace)
    assert "known layout" in report.stdout + report.stderr
    assert share(folded(trace), "_start", "main", "emulate") > 90
