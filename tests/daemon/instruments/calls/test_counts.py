"""Counts are exact."""
import signal
import subprocess

import pytest

from support.counting import (PROGRAMS, Counts, ask, build_plugin, build_program, counting, finish,
                              ready)
from support.programs import X86_ONLY, run
from support.recording import SAMPLED, build, record, share
from support.traces import folded


@pytest.fixture(scope="module")
def scenarios(tmp_path_factory):
    return build_program("counting.c", tmp_path_factory.mktemp("counting"))


def test_eighty_million_calls_by_caller(tmp_path):
    trace = record(tmp_path, "--callers", "--", build("calls.c", tmp_path))
    counts = Counts(trace)
    assert (counts.calls["cost"], counts.calls["main"]) == (80_000_000, 1)
    assert counts.edges["row", "cost"] == 60_000_000
    assert counts.edges["column", "cost"] == 20_000_000
    assert share(folded(trace), "work") > 90


def test_eighty_million_calls_with_whole_stacks(tmp_path):
    trace = record(tmp_path, "--calls", "--", build("calls.c", tmp_path))
    counts, stacks = Counts(trace), folded(trace)
    assert counts.calls["cost"] == 80_000_000
    assert not counts.edges
    assert share(stacks, "cost") > 50
    assert share(stacks, "cost") == pytest.approx(
        share(stacks, "work", "row", "cost") + share(stacks, "work", "column", "cost"))
    assert not [stack for stack in stacks if "[anonymous]" in stack or "[unknown]" in stack]


def test_the_time_of_patching_has_its_own_name(tmp_path):
    program = build("calls.c", tmp_path)
    stacks = folded(*(record(tmp_path, "--calls", "-F", 10000, "--", program, 1, name=f"{n}.trace")
                      for n in range(5)))
    assert share(stacks, "[patching for --calls]") > 0
    assert not share(stacks, "[truncated]", "calls")


@pytest.mark.parametrize("flags", ["-no-pie -fno-pie", "-static", "-static-pie", "-O0",
                                   pytest.param("-fcf-protection", marks=X86_ONLY)])
def test_every_kind_of_executable(tmp_path, flags):
    program = build("calls.c", tmp_path, *flags.split())
    counts = Counts(record(tmp_path, "--calls", "--", program, 30))
    assert [counts.calls[name] for name in ("cost", "row", "work", "main")] == [160_000, 120, 4, 1]
    if "static" in flags:  # runs before there is a thread pointer
        assert counts.calls["__libc_setup_tls"] == 1


def test_a_stripped_program_is_counted_under_the_names_of_its_samples(tmp_path):
    program = build("calls.c", tmp_path)
    address = run("nm", program).stdout.partition(" T cost")[0].split()[-1]
    run("strip", program)
    counts = Counts(record(tmp_path, "--calls", "--", program, 3000))
    cost = counts.functions[f"calls+{int(address, 16):#x}"]
    assert cost["calls"] == 16_000_000 and cost["own"]["samples"] > 0


@pytest.mark.parametrize("flag", ["--calls", "--callers"])
@pytest.mark.parametrize("scenario", ["crowd", "signals", "fork", "bare", "headless", "crash"])
def test_attached(tmp_path, scenarios, scenario, flag):
    with ready(scenarios, scenario) as process, counting(tmp_path / "t", process, flag):
        truth = int(ask(process))
        assert process.wait(60) == (-signal.SIGKILL if scenario == "crash" else 0)
    counts = Counts(tmp_path / "t")
    assert counts.calls["counted"] == truth
    if flag == "--callers":
        assert sum(calls for (_, name), calls in counts.edges.items() if name == "counted") == truth


@pytest.mark.parametrize("flag", ["--calls", "--callers"])
@X86_ONLY
def test_live_flags_with_forks_and_reused_thread_pointers(tmp_path, flag):
    with ready(build_program("shortcut.c", tmp_path)) as process, \
            counting(tmp_path / "t", process, flag, "--frequency", "5000"):
        truth = int(ask(process))
        finish(process)
    assert Counts(tmp_path / "t").calls["counted"] == truth
    stacks = folded(tmp_path / "t", "--pid", process.pid)
    assert share(stacks, "counted") == share(stacks, "call", "with_flags", "counted") > 0
    assert share(stacks, "[anonymous]") == share(stacks, "[unknown]") == 0


@X86_ONLY
def test_awkward_functions(tmp_path):
    program = build_program("awkward_driver.c", tmp_path, PROGRAMS / "awkward.S")
    assert "has_cold_part.cold" in run("nm", program).stdout
    for flag in ("--calls", "--callers"):
        assert run(SAMPLED, flag, "--", program, cwd=tmp_path).stdout == run(program).stdout
        counts = Counts(tmp_path / "kiri.trace")
        for name in ("reads_global compares_global branches_early only_jumps calls_early has_endbr "
                     "calls_indirectly takes_flags keeps_flags uses_red_zone passes_everything "
                     "passes_flags enters_another has_cold_part loops_early entered_from_afar "
                     "has_jump_table has_label_table too_short").split():
            assert counts.calls[name] == 4, name
        assert counts.calls["aliased"] == 8
        assert counts.calls["return_address"] == 12
        assert counts.calls["implementation"] == 4
        assert "loops back" in counts.refusal("loops_to_start")
        assert "cannot be moved" in counts.refusal("short_call")
        assert "IFUNC" in counts.refusal("chosen")
        assert "not called as a function" in counts.refusal("_start")
        assert "inlined" in counts.refusal("melts_away")


def test_a_split_function_is_counted_once_and_marked(tmp_path):
    source = tmp_path / "split.c"
    source.write_text("""#include <stdio.h>
        int split(int n) {
            if (__builtin_expect(n < 2, 1)) return 0;
            for (int i = 0; i < n; i++) { printf("%d %d", i, n); puts("a"); puts("b"); puts("c"); }
            return printf("%d %d %d", n, n * 3, n * 5) + puts("d") + puts("e") + puts("f");
        }
        int (*volatile pointer)(int) = split;
        int main(int n) { for (int i = 0; i < 5; i++) pointer(i); return split(n) + split(n - 1); }
        """)
    program = build(source, tmp_path)
    assert "split.part" in run("nm", program).stdout
    split = Counts(record(tmp_path, "--calls", "--", program)).functions["split"]
    assert split["calls"] == 5 and split["inlined"]


@pytest.mark.parametrize("launched", [True, False])
def test_libraries_from_their_constructors_on(tmp_path, launched):
    loader = build_program("loader.c", tmp_path)
    build_plugin(tmp_path, "first", 1001)
    build_plugin(tmp_path, "other", 2002)
    flags, turns = ("--calls=first,other.so:*", "--callers"), ["first", "other", "first", "first"]
    if launched:
        record(tmp_path, *flags, "--", loader, input="\n".join(turns), name="t")
    else:
        with ready(loader, cwd=tmp_path) as process, counting(tmp_path / "t", process, *flags):
            assert [ask(process, name) for name in turns] == ["10010", "20020", "10010", "10010"]
    counts = Counts(tmp_path / "t")
    assert (counts.calls["first"], counts.calls["other"]) == (33, 11)
    assert (counts.edges["main", "first"], counts.edges["construct", "first"]) == (30, 3)
    assert counts.calls.get("main") is None


def test_the_c_library_from_its_first_call(tmp_path, scenarios):
    trace = record(tmp_path, "--calls=__libc_early_init,__libc_start_main*,pthread_create*", "--",
                   scenarios, "fork", stdin=subprocess.DEVNULL)
    calls = {name.lstrip("_")[:14]: calls for name, calls in Counts(trace).calls.items()
             if calls is not None}
    assert calls == {"libc_early_ini": 1, "libc_start_mai": 1, "pthread_create": 3}


def test_a_launched_command_is_followed_through_exec(tmp_path):
    program = build("calls.c", tmp_path)
    result = run(SAMPLED, "--calls", "--", "env", "A=1", "sh", "-c", f"/bin/true; exec {program} 3",
                 cwd=tmp_path)
    counts = Counts(tmp_path / "kiri.trace")
    assert (counts.calls["cost"], counts.calls["row"]) == (16_000, 12)
    assert "earliest calls" not in result.stderr


def test_an_attached_process_is_followed_through_exec(tmp_path, scenarios):
    script = f"echo ready; read line; exec {scenarios} plain"
    with ready("sh", "-c", script) as process, counting(tmp_path / "t", process):
        assert ask(process) == "ready"
        assert ask(process) == "12345"
        finish(process)
    counts = Counts(tmp_path / "t")
    assert counts.calls["counted"] == 12345
    assert counts.calls["main"] == 1 or "earliest calls" in str(counts.summary["warnings"])


def test_a_pattern_that_matches_nothing_is_named(tmp_path):
    result = run(SAMPLED, "--calls=cost,cots", "--", build("calls.c", tmp_path), 1, cwd=tmp_path)
    assert "--calls=cots matched no function" in result.stderr
    assert "--calls=cost " not in result.stderr


def test_each_rotated_file_has_coverage_and_its_own_counts(tmp_path, scenarios):
    with subprocess.Popen(["sh", "-c", "sleep 2.5; echo"], stdout=subprocess.PIPE) as late:
        run(SAMPLED, "--calls", "--rotate", "1s", "--output", tmp_path / "parts", "--", scenarios,
            "plain", stdin=late.stdout)
    counts = [Counts(part).calls.get("counted") for part in sorted(tmp_path.glob("parts/*.trace"))]
    assert counts[-1] is not None and sum(filter(None, counts)) == 12345
