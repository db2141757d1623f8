"""The target is never harmed."""
import itertools
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.counting import (Counts, arenas, ask, build_plugin, build_program, changed_files,
                              counting, finish, mappings, ready)
from support.programs import IS_X86, X86_ONLY, require, run, sudachi_environment
from support.recording import SAMPLED, recording, running, wait_until

pytestmark = pytest.mark.slow


def briefly(folder, process, *flags, **options):
    return run(SAMPLED, "--output", folder / "t", "--pid", process.pid, "--duration", "20ms",
               *(flags or ["--calls"]), **options)


def status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(field + ":"))


def assert_restored(process, messages):
    """A jump in the padding stays, with its stub, if a thread or a handler stands right on it."""
    assert not changed_files(process.pid) or "may yet return into them" in messages


def test_everything_is_put_back(tmp_path):
    with ready(build_program("counting.c", tmp_path), "plain") as process:
        before = mappings(process.pid), os.listdir(f"/proc/{process.pid}/fd")
        with counting(tmp_path / "t", process, "--calls=*") as daemon:
            assert {"counting", "libc.so.6"} <= changed_files(process.pid)
            assert status(process.pid, "TracerPid") == "0"
        assert "its longest stop was" in daemon.messages
        assert not changed_files(process.pid)
        assert (mappings(process.pid), os.listdir(f"/proc/{process.pid}/fd")) == before
        assert ask(process) == "12345"


@pytest.mark.parametrize("borrowed", ["epoll", "poll"])
def test_interrupted_system_calls_resume(tmp_path, borrowed):
    with ready(build_program("sleepers.c", tmp_path), borrowed) as process:
        wait_until(lambda: all(status(tid, "State") == "S"
                               for tid in os.listdir(f"/proc/{process.pid}/task")))
        briefly(tmp_path, process)
        assert process.poll() is None
        print(file=process.stdin, flush=True)
        assert process.wait(60) == 0


@pytest.mark.parametrize("place", ["handler", "alternate", "fiber"])
def test_a_handler_returns_into_the_first_bytes(tmp_path, place):
    with ready(build_program("parked.c", tmp_path), place) as process:
        with counting(tmp_path / "t", process):
            assert ask(process) == "alive"
        finish(process)
    assert Counts(tmp_path / "t").calls["touches"] in (0, 1)


@pytest.mark.parametrize("place", ["handler", "alternate", "fiber"])
def test_a_fault_in_the_first_bytes_is_resumed_after_we_have_left(tmp_path, place):
    with ready(build_program("parked.c", tmp_path), "later", place) as process:
        with counting(tmp_path / "t", process):
            assert ask(process) == "ready"
        assert not changed_files(process.pid)
        assert ask(process) == "alive"
        finish(process)
    assert not IS_X86 or "faulted before" in Counts(tmp_path / "t").refusal("touches")


@X86_ONLY
def test_a_fiber_returns_into_a_stub_after_we_have_left(tmp_path):
    with ready(build_program("cramped.c", tmp_path), "later") as process:
        with counting(tmp_path / "t", process) as daemon:
            assert ask(process) == "alive"
        assert "may yet return into them" in daemon.messages
        assert not changed_files(process.pid)
        finish(process)


@pytest.mark.parametrize("heap, counted", [("small", 1), ("large", None)])
@X86_ONLY
def test_a_jump_covers_several_instructions_only_with_proof(tmp_path, heap, counted):
    with ready(build_program("cramped.c", tmp_path), heap) as process:
        with counting(tmp_path / "t", process):
            assert ask(process) == "alive"
        finish(process)
    counts = Counts(tmp_path / "t")
    assert counts.calls["vacant"] == counted
    assert "a thread or fiber may be among them" in counts.refusal("parks")


@pytest.mark.parametrize("rounds", [4, pytest.param(30, marks=pytest.mark.full)])
@X86_ONLY
def test_threads_that_run_among_those_instructions(tmp_path, rounds):
    with ready(build_program("cramped.c", tmp_path), "threads") as process:
        for _ in range(rounds):
            briefly(tmp_path, process)
            assert ask(process) == "alive"
        finish(process)


def test_memory_shared_with_another_process(tmp_path):
    with ready(build_program("twin.c", tmp_path)) as process:
        for pid in process.pid, int(ask(process)):
            run(SAMPLED, "--calls", "--pid", pid, "--duration", "100ms", cwd=tmp_path)
            assert not changed_files(process.pid) and not arenas(process.pid)
            assert Counts(tmp_path / "kiri.trace").calls["counted"] > 0
        assert ask(process) == "0"


def test_a_process_that_has_come_to_share_the_stubs(tmp_path):
    with ready(build_program("twin.c", tmp_path)) as process:
        with counting(tmp_path / "t", process):
            assert int(ask(process))
        assert not changed_files(process.pid) and not arenas(process.pid)
        assert ask(process) == "0"


def test_a_strict_seccomp_filter(tmp_path):
    sandboxed = build_program("sandboxed.c", tmp_path)
    with ready(sandboxed) as process:
        with counting(tmp_path / "t", process):
            assert ask(process) == "alive"
        assert Counts(tmp_path / "t").calls["counted"] == 1
        assert not arenas(process.pid)

        refused = run(sandboxed, SAMPLED, "--calls", "--pid", process.pid, cwd=tmp_path, status=1)
        assert "seccomp filter cannot be suspended" in refused.stderr
        assert not changed_files(process.pid)
        assert ask(process) == "alive"


def test_a_stopped_process_stays_stopped(tmp_path, steady):
    with ready(steady) as process:
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status(process.pid, "State") == "T")
        with counting(tmp_path / "t", process) as daemon:
            wait_until(lambda: status(process.pid, "State") == "T")
            process.send_signal(signal.SIGCONT)
            assert ask(process) == "alive"
            process.send_signal(signal.SIGSTOP)
            wait_until(lambda: status(process.pid, "State") == "T")
        wait_until(lambda: status(process.pid, "State") == "T")
        assert_restored(process, daemon.messages)
        process.send_signal(signal.SIGCONT)
        assert ask(process) == "alive"
    assert Counts(tmp_path / "t").calls["counted"] > 0


def test_a_second_daemon_is_refused(tmp_path, steady):
    with ready(steady) as process, counting(tmp_path / "first", process):
        assert "another kiri-sampled" in briefly(tmp_path, process, status=1).stderr
        assert changed_files(process.pid) == {"steady", "libc.so.6"}
        assert not (tmp_path / "t").exists()


def test_another_tracer_is_named(tmp_path, steady):
    tracer = ("import ctypes, os, sys\n"
              "for tid in sorted(map(int, os.listdir(f'/proc/{sys.argv[1]}/task')))[::-1]:\n"
              "    ctypes.CDLL(None).ptrace(0x4206, tid, 0, 0)\n"
              "input()")
    with ready(steady) as process, running(sys.executable, "-c", tracer, process.pid,
                                           stdin=subprocess.PIPE) as other:
        wait_until(lambda: status(process.pid, "TracerPid") != "0")
        assert f"pid {other.pid} is tracing it" in briefly(tmp_path, process, status=1).stderr
        assert not changed_files(process.pid)
        assert ask(process) == "alive"


def test_a_process_with_no_descriptor_to_spare(tmp_path, steady):
    with ready(steady) as process:
        run("prlimit", "--pid", process.pid, "--nofile=3")
        before = mappings(process.pid)
        with counting(tmp_path / "t", process):
            assert ask(process) == "alive"
        assert mappings(process.pid) == before
    assert Counts(tmp_path / "t").calls["counted"] > 0


def test_another_library_at_the_same_address_is_not_restored(tmp_path):
    build_plugin(tmp_path, "first", 1001)
    build_plugin(tmp_path, "other", 2002)
    with ready(build_program("loader.c", tmp_path), cwd=tmp_path) as process:
        assert ask(process, "first") == "10010"
        with recording(tmp_path / "t", "--pid", process.pid, "--calls=first") as daemon:
            daemon.kill()

        # The first dlclose waits for the dead daemon, and gives up on it.
        assert ask(process, "other") == "20020"
        briefly(tmp_path, process)
        assert not changed_files(process.pid) and not arenas(process.pid)
        assert ask(process, "first") == "10010"


def test_a_forked_child_is_restored_too(tmp_path):
    script = "echo ready; read a; (echo child; read a; echo alive; read a; exit 0); exit $?"
    with ready("sh", "-c", script) as process:
        with counting(tmp_path / "t", process):
            assert ask(process) == "child"
        assert ask(process) == "alive"
        child = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        assert not changed_files(child) and not arenas(child)
        finish(process)


@pytest.mark.unsanitized
@pytest.mark.parametrize("stride", [53, pytest.param(7, marks=pytest.mark.full),
                                    pytest.param(1, marks=pytest.mark.matrix)])
def test_the_guardian_is_killed_at_each_step(tmp_path, steady, stride):
    killer = build_program("die_at_step.c", tmp_path, "-shared", "-fPIC")
    for step in itertools.count(1, stride):
        with ready(steady) as process:
            environment = dict(os.environ, LD_PRELOAD=str(killer), DIE_AT_STEP=str(step))
            outcome = briefly(tmp_path, process, env=environment, status=None)
            assert ask(process) == "alive", step
            with counting(tmp_path / "t", process):
                assert ask(process) == "alive"
            assert Counts(tmp_path / "t").calls["counted"] > 0, step
            assert not changed_files(process.pid), step
            finish(process)
        if "kiri-guardian has died" not in outcome.stderr:
            break
    assert step > 60 and outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize("rounds", [6, pytest.param(60, marks=pytest.mark.full)])
def test_attaching_again_and_again(tmp_path, rounds):
    build_plugin(tmp_path, "plugin", 1001)
    with ready(build_program("busy.cc", tmp_path, compiler="g++"), cwd=tmp_path) as process:
        for round in range(rounds):
            globs = "*" if round % 20 == 2 else "plugin,mix*,nested*,*throw*,leap*"
            flag = ["--calls", "--callers", f"--calls={globs}"][round % 3]
            messages = briefly(tmp_path, process, flag).stderr
            assert ask(process) == "alive"
        process.send_signal(signal.SIGSTOP)
        wait_until(lambda: status(process.pid, "State") == "T")
        assert_restored(process, messages)
        process.send_signal(signal.SIGCONT)
        finish(process)


def unchanged_with_all_counted(folder, *command):
    plain = run(*command, cwd=folder).stdout
    assert run(SAMPLED, "--calls=*", "--", *command, cwd=folder).stdout == plain != ""
    return Counts(folder / "kiri.trace")


@pytest.mark.full
def test_python(tmp_path):
    script = """
import concurrent.futures, ctypes, decimal, hashlib, json, sqlite3, subprocess, zlib
def work(n):
    text = json.dumps([str(decimal.Decimal(i) / 7) for i in range(n)]).encode()
    return hashlib.sha256(zlib.decompress(zlib.compress(text))).hexdigest()
for pool in concurrent.futures.ThreadPoolExecutor, concurrent.futures.ProcessPoolExecutor:
    print(list(pool(4).map(work, range(2000, 2016))))
print(sqlite3.connect(":memory:").execute("select 6 * 7").fetchall(), ctypes.CDLL(None).abs(-3))
print(subprocess.check_output(["echo", "spawned"]))
"""
    calls = unchanged_with_all_counted(tmp_path, sys.executable, "-c", script).calls
    assert calls["sqlite3_open_v2"] == 1
    assert calls["deflateEnd"] == 32


@pytest.mark.full
def test_a_cxx_program(tmp_path):
    counts = unchanged_with_all_counted(tmp_path, require("ld.gold"), "--help")
    assert sum(function["calls"] is not None for function in counts.all) > 5000


@pytest.mark.full
def test_a_rust_program(tmp_path):
    (tmp_path / "words.rs").write_text("""
        use std::{collections::BTreeMap, panic, thread};
        #[inline(never)] fn check(n: usize) -> String { assert!(n % 1000 != 0); format!("{:x}", n) }
        fn main() {
            let threads: Vec<_> = (1..5).map(|t| thread::spawn(move || {
                let mut seen = BTreeMap::new();
                for n in 0..5000 {
                    *seen.entry(panic::catch_unwind(|| check(n * t)).ok()).or_insert(0) += 1;
                }
                (seen.len(), seen[&None])
            })).collect();
            for thread in threads { println!("{:?}", thread.join().unwrap()); }
        }""")
    run(require("rustc"), "-O", "words.rs", cwd=tmp_path)
    assert unchanged_with_all_counted(tmp_path, "./words").calls["words::check"] == 20000


@pytest.mark.full
def test_sudachipy(tmp_path):
    prefix = sudachi_environment()
    script = ("import sudachipy; tokenize = sudachipy.Dictionary().create().tokenize\n"
              "for i in range(300): print(tokenize(f'東京都へ{i}回行った'))")
    counts = unchanged_with_all_counted(tmp_path, prefix / "bin/python", "-c", script)
    assert counts.total("::do_tokenize") == 300

    result = run(SAMPLED, "--calls=sudachipy*.so:*", "--", prefix / "bin/python", "-c", script,
                 cwd=tmp_path)
    counted, left = (int(number.replace(",", "")) for number in
                     re.findall(r"counted (\S+) functions and left (\S+)", result.stderr)[0])
    assert counted > 4000 and counted / (counted + left) >= 0.99


@pytest.mark.full
def test_go_is_refused(tmp_path):
    (tmp_path / "wait.go").write_text('package main\nimport "fmt"\n'
                                      'func main() { fmt.Println("ready"); fmt.Scanln() }')
    run(require("go"), "build", "wait.go", cwd=tmp_path,
        env=dict(os.environ, GOCACHE=str(tmp_path / "cache")))
    with ready(tmp_path / "wait") as process:
        assert "runtime moves its stacks" in briefly(tmp_path, process, status=1).stderr
        finish(process)
    launched = run(SAMPLED, "--calls", "--", "./wait", cwd=tmp_path, status=1)
    assert "runtime moves its stacks" in launched.stderr and not launched.stdout
