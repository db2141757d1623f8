"""--alloc, on programs whose allocations are known."""
import os
import re
import signal
import time
from pathlib import Path

import pytest

from support.counting import Counts, arenas, ask, changed_files, counting, finish, ready
from support.programs import conda_environment, require, run
from support.recording import build, record, recording, share, wait_until
from support.traces import analyze, folded, profile

pytestmark = pytest.mark.slow
PROGRAMS = Path(__file__).parent / "programs"
MIB = 2**20
FINE = "--alloc=32K"
WAYS = ["churn", "huge", "zeroed", "aligned", "from_nothing", "leak", "grow", "keep", "map",
        "hand_over", "in_child"]
HELD = {"leak": 64, "grow": 32, "keep": 64, "map": 32, "hand_over": 32}
FULL = pytest.mark.full
ALLOCATORS = [
    pytest.param("gcc", [], id="glibc"),
    pytest.param("gcc", ["-static"], id="static glibc"),
    pytest.param("musl-gcc", [], id="musl", marks=FULL),
    pytest.param("musl-gcc", ["-static"], id="static musl", marks=FULL),
    pytest.param("gcc", ["-ljemalloc"], id="jemalloc", marks=FULL),
    pytest.param("gcc", ["-l:libjemalloc_pic.a", "-lstdc++", "-lm"], id="static jemalloc",
                 marks=FULL),
    pytest.param("gcc", ["-ltcmalloc_minimal"], id="tcmalloc", marks=FULL),
    pytest.param("gcc", ["-l:libtcmalloc_minimal.a", "-lstdc++", "-lm"], id="static tcmalloc",
                 marks=FULL),
]


def mebibytes(metric, *arguments):
    """By the function that each is charged to, where that has more than one."""
    return {function["name"]: function["own"]["amount"] / MIB
            for function in profile("--metric", metric, "--mine", "--no-inline",
                                    *arguments)["functions"]
            if function["own"]["amount"] > MIB}


def about(figures):
    return pytest.approx(figures, rel=0.13)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(PROGRAMS / "allocations.c", tmp_path_factory.mktemp("allocations"), "-g")


@pytest.fixture(scope="module")
def trace(program):
    return record(program.parent, FINE, "--", program)


@pytest.mark.parametrize("compiler, flags", ALLOCATORS)
def test_each_allocation_counts_once(tmp_path, compiler, flags):
    built = build(PROGRAMS / "allocations.c", tmp_path, "-g", *flags, compiler=compiler)
    trace = record(tmp_path, FINE, "--", built)
    assert mebibytes("allocated", trace) == about(dict.fromkeys([*WAYS, "main"], 64))
    assert mebibytes("live", trace) == about(HELD)
    assert share(folded("--metric", "allocated", trace), "main") > 99
    assert "misses" not in analyze(trace).stdout


@pytest.mark.parametrize("compiler, flags", [each for each in ALLOCATORS if "musl" not in each.id])
def test_operators_count_once_and_still_throw(tmp_path, compiler, flags):
    built = build(PROGRAMS / "operators.cc", tmp_path, "-g", *flags, compiler="g++")
    trace = record(tmp_path, FINE, "--", built)
    assert mebibytes("allocated", trace) == about(
        dict.fromkeys(["plain", "aligned", "arrays", "leak"], 64))
    assert mebibytes("live", trace) == about({"leak": 64})


@FULL
def test_rust(tmp_path):
    run(require("rustc"), "-O", "-g", PROGRAMS / "vectors.rs", cwd=tmp_path)
    trace = record(tmp_path, FINE, "--", tmp_path / "vectors")
    assert mebibytes("allocated", trace) == about({"vectors::fill": 64, "vectors::leak": 64})
    assert mebibytes("live", trace) == about({"vectors::leak": 64})


def test_counts_and_intervals(trace):
    functions = {each["name"]: each["own"]
                 for each in profile("--metric", "allocated", "--mine", trace)["functions"]}
    assert functions["churn"]["count"] == about(2 * MIB)
    assert functions["huge"]["count"] == 4
    low, high = functions["churn"]["interval"]
    assert 0.3 < high - low < 1.5


def test_the_default_report_names_allocators_and_holders(trace):
    allocated, held = analyze(trace).stdout.split("was allocated")[1].split("not freed")
    assert len(re.findall(r"allocations.c:\w+", allocated)) == 5
    assert set(re.findall(r"allocations.c:(\w+)", held)) == set(HELD)


def test_attaching_with_calls_and_wall_leaves_the_process_as_it_was(program, tmp_path):
    with ready(program, "rounds") as process:
        descriptors = os.listdir(f"/proc/{process.pid}/fd")
        with counting(tmp_path / "trace", process, FINE, "--wall", "--calls=realloc,calloc,leak",
                      "--callers"):
            assert ask(process) == "done"
            assert os.listdir(f"/proc/{process.pid}/fd") == descriptors
        assert not changed_files(process.pid) and not arenas(process.pid)
        assert ask(process) == "done"
        finish(process)
    assert mebibytes("live", tmp_path / "trace") == about(HELD)
    assert mebibytes("resident", tmp_path / "trace")
    counts = Counts(tmp_path / "trace")
    assert counts.edges["zeroed", "calloc"] == 64 * MIB // 256
    assert counts.edges["from_nothing", "realloc"] == 64 * MIB // 128
    assert share(folded(tmp_path / "trace"), "[truncated]") < 1


def test_from_and_to_show_growth_across_rotated_files(program, tmp_path):
    with ready(program, "rounds") as process:
        with recording(tmp_path / "traces", "--pid", process.pid, FINE, "--rotate",
                       "300ms") as daemon:
            wait_until(lambda: any((tmp_path / "traces").iterdir()))
            assert ask(process) == "done"
            time.sleep(0.4)
            between = time.time()
            assert ask(process) == "done"
            time.sleep(0.7)
            daemon.terminate()
            daemon.wait(60)
    moment = f"{between - profile(tmp_path / 'traces')['summary']['start'] / 1e9:.3f}s"
    assert mebibytes("live", tmp_path / "traces")["leak"] == about(128)
    assert mebibytes("live", max((tmp_path / "traces").glob("*.trace")))["leak"] == about(128)
    for flag in "--from", "--to":
        assert mebibytes("live", tmp_path / "traces", flag, moment) == about(HELD)


def test_a_full_ring_loses_samples_and_makes_no_leak(program, tmp_path):
    with ready(program, "rounds") as process:
        with counting(tmp_path / "trace", process, "--alloc=2K") as daemon:
            daemon.send_signal(signal.SIGSTOP)
            assert ask(process) == "done"
            daemon.send_signal(signal.SIGCONT)
    assert profile("--metric", "live", tmp_path / "trace")["summary"]["lost"] > 1000
    assert set(mebibytes("live", tmp_path / "trace")) <= set(HELD)


def test_the_period_grows_to_keep_to_the_frequency(program, tmp_path):
    with ready(program, "rounds") as process:
        with counting(tmp_path / "trace", process, "--alloc", "--frequency", 100):
            assert [ask(process) for _ in range(8)] == ["done"] * 8
    report = profile("--metric", "allocated", tmp_path / "trace")
    weight = report["summary"]["recorded"]
    assert weight["amount"] == pytest.approx(8 * 11 * 64 * MIB, rel=0.45)
    assert weight["samples"] < 300 + 300 * report["summary"]["duration"] / 1e9


def test_a_killed_daemon_leaves_the_target_running(program, tmp_path):
    with ready(program, "rounds") as process:
        with recording(tmp_path / "trace", "--pid", process.pid, "--alloc=1K") as daemon:
            print(file=process.stdin, flush=True)
            time.sleep(0.05)
            daemon.kill()
        assert process.stdout.readline() == "done\n"
        wait_until(lambda: not arenas(process.pid))
        assert ask(process) == "done"
        finish(process)


def test_a_program_with_no_allocator_to_be_found_is_said_to_be(tmp_path):
    built = build(PROGRAMS / "allocations.c", tmp_path, "-static", "-s")
    assert "found no allocator" in analyze(record(tmp_path, "--alloc", "--", built)).stdout


@FULL
def test_an_allocator_that_was_inlined_is_said_to_be(tmp_path):
    """conda-forge builds Redis and its jemalloc with link-time optimisation."""
    server = conda_environment("redis", "redis-server") / "bin" / "redis-server"
    trace = record(tmp_path, "--alloc", "--", server, "--version")
    assert "jemalloc was inlined" in analyze(trace).stdout
