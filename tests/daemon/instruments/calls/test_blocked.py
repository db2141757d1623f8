"""No system call returns another result, or ends at another time, because calls are counted."""
import contextlib
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.counting import (Counts, arenas, ask, build_plugin, build_program, changed_files,
                              counting, finish, ready)
from support.programs import BUILD, run
from support.recording import SAMPLED, build, running, wait_until

pytestmark = pytest.mark.slow
ROUND = 0.8  # seconds that a call blocks


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blocked")
    build_plugin(folder, "plugin", 1001)
    return build_program("blocked.c", folder)


def sleep_to_midround(began):
    """Where a timeout that is started afresh would end clearly late."""
    time.sleep((ROUND / 2 - (time.monotonic() - began)) % ROUND)


def attach_briefly(folder, pids, *flags):
    return run(SAMPLED, *flags, "--pid", ",".join(map(str, pids)), "--duration", "50ms", cwd=folder)


def test_a_thread_in_each_call_at_attach_later_patch_fork_and_detach(tmp_path, blocked):
    with ready(blocked, round(ROUND * 1000), cwd=blocked.parent) as process:
        began = time.monotonic()
        with counting(tmp_path / "t", process, "--calls=plugin,block_once"):
            sleep_to_midround(began)
            assert ask(process) == "alive"
            time.sleep(ROUND / 2)
            sleep_to_midround(began)
        assert not changed_files(process.pid) and not arenas(process.pid)
        finish(process)
    calls = Counts(tmp_path / "t").calls
    assert calls["block_once"] >= 20

    # A sanitized helper may need longer for the plan than the loader is made to wait.
    assert BUILD.name == "sanitized" or calls["plugin"] == 1


@pytest.mark.parametrize("milliseconds, attaches", [
    pytest.param(round(ROUND * 1000), 2, marks=pytest.mark.full), (5, 1),
    pytest.param(2, 10, marks=pytest.mark.matrix)])
def test_each_call_on_the_only_thread(tmp_path, blocked, milliseconds, attaches):
    """There is no other thread to borrow. Short calls begin and end while the daemon looks."""
    names = run(blocked).stdout.split()
    assert len(names) >= 25
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(running(blocked, milliseconds, name, text=True,
                                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE))
                     for name in names]
        assert {process.stdout.readline() for process in processes} == {"ready\n"}
        for _ in range(attaches):
            attach_briefly(tmp_path, [process.pid for process in processes], "--calls")
        for process in processes:
            process.stdin.close()
        assert [name for name, process in zip(names, processes) if process.wait(60)] == []


@pytest.mark.parametrize("attaches", [1, pytest.param(20, marks=pytest.mark.matrix)])
def test_calls_that_work_without_sleeping(tmp_path, blocked, attaches):
    with ready(blocked, 1, "getrandom") as first, ready(blocked, 1, "zero_read") as second:
        for _ in range(attaches):
            attach_briefly(tmp_path, [first.pid, second.pid], "--calls")
        finish(first)
        finish(second)


@pytest.mark.full
def test_python_writes_to_a_slow_reader(tmp_path):
    with running(sys.executable, "-u", "-c", 'print("x" * 1000000)',
                 stdout=subprocess.PIPE) as writer:
        wait_until(lambda: Path(f"/proc/{writer.pid}/syscall").read_text().split()[1:2] == ["0x1"])
        attach_briefly(tmp_path, [writer.pid], "--calls")
        assert len(writer.stdout.read()) == 1000001
        assert writer.wait(60) == 0


@pytest.mark.full
def test_a_timer_fires_while_a_library_is_patched_again_and_again(tmp_path):
    plugin = build_plugin(tmp_path, "plugin", 1001)
    result = run(SAMPLED, "--calls=plugin.so:*", "--", build("starved_timer.c", tmp_path), plugin,
                 cwd=tmp_path)
    assert int(result.stdout) >= 5
    assert Counts(tmp_path / "kiri.trace").calls["plugin"] == 20


def test_the_end_of_a_child_wakes_no_sleeper(tmp_path):
    with ready(build_program("forking_beside_epoll.c", tmp_path)) as process:
        for _ in range(3):
            attach_briefly(tmp_path, [process.pid], "--calls=*")
            assert ask(process) == "alive"
        finish(process)
