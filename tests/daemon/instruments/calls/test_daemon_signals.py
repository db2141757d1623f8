"""No signal to the daemon, at any moment, hurts or holds a target that seccomp confines."""
import os
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.counting import (Counts, arenas, ask, build_program, changed_files, counting, finish,
                              ready)
from support.recording import SAMPLED, running, wait_until

ONE_OF_EACH_KIND = [signal.SIGKILL, signal.SIGTSTP, signal.SIGSTOP, signal.SIGSEGV, signal.SIGHUP]
MOMENTS = ["attach", "counting", "detach"]


@pytest.fixture(scope="module")
def confined(tmp_path_factory):
    return build_program("confined.c", tmp_path_factory.mktemp("confined"))


def is_traced(pid):
    return "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text()


def watch_for(condition):
    """Without resting, as the moment lasts about a millisecond."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out"


def reach(moment, daemon, target, trace):
    if moment == "attach":
        watch_for(lambda: is_traced(target.pid) or trace.exists())
        return
    wait_until(trace.exists)
    if moment == "detach":
        daemon.send_signal(signal.SIGINT)
        watch_for(lambda: is_traced(target.pid) or daemon.poll() is not None)


def answers(target):
    print(file=target.stdin, flush=True)
    return select.select([target.stdout], [], [], 20)[0] and target.stdout.readline() == "alive\n"


def signal_group(daemon, number):
    """As a terminal and a shell's `kill %1` do."""
    if daemon.poll() is None:
        os.killpg(daemon.pid, number)


def interrupt(trace, target, number, moment):
    trace.unlink(missing_ok=True)
    with running(SAMPLED, "--calls", "--pid", target.pid, "--output", trace, process_group=0,
                 stderr=subprocess.DEVNULL) as daemon:
        resource.prlimit(daemon.pid, resource.RLIMIT_CORE, (0, 0))
        reach(moment, daemon, target, trace)
        signal_group(daemon, number)
        assert answers(target) and answers(target), (number, moment, target.poll())
        signal_group(daemon, signal.SIGCONT)
        signal_group(daemon, signal.SIGTERM)
        daemon.wait(60)
    wait_until(lambda: not changed_files(target.pid) and not arenas(target.pid))
    assert answers(target), (number, moment, target.poll())


def survives(folder, target, trials):
    for number, moment in trials:
        interrupt(folder / "t", target, number, moment)
    with counting(folder / "t", target):
        assert ask(target) == "alive"
    assert Counts(folder / "t").calls["counted"] > 0
    finish(target)


def test_killed_or_stopped_in_the_middle_of_an_attach(tmp_path, confined):
    with ready(confined, "polling") as target:
        survives(tmp_path, target, [(signal.SIGKILL, "attach"), (signal.SIGTSTP, "attach")])


@pytest.mark.full
@pytest.mark.parametrize("mode", ["reading", "working", "forking"])
def test_each_kind_of_signal_at_each_moment(tmp_path, confined, mode):
    with ready(confined, mode) as target:
        survives(tmp_path, target,
                 [(number, moment) for number in ONE_OF_EACH_KIND for moment in MOMENTS])


@pytest.mark.matrix
@pytest.mark.parametrize("moment", MOMENTS)
def test_every_signal(tmp_path, confined, moment):
    with ready(confined, "forking") as target:
        survives(tmp_path, target, [(number, moment) for number in signal.valid_signals()])
