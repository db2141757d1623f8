"""A server's workers are recorded with it, whether they were born earlier or outlive it."""
import contextlib
import os
import re
import signal
import subprocess

import pytest

from support.programs import run
from support.recording import SAMPLED, record, running, share
from support.traces import SECOND, folded, profile


def pids_in(trace):
    return {thread["pid"] for thread in profile(trace)["threads"]}


@contextlib.contextmanager
def family(script, **options):
    """A shell in a process group of its own, all of which is killed at the end."""
    with running("sh", "-c", script, stdout=subprocess.PIPE, stdin=subprocess.PIPE, text=True,
                 bufsize=1, start_new_session=True, **options) as shell:
        try:
            yield shell
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def test_a_grandchild_that_exists_already_is_followed_and_a_stranger_is_not(case, tmp_path):
    with family(f"({case('shares')} 100 & echo $!; wait) & wait") as shell, \
            running(case("shares"), 100) as stranger:
        worker = int(shell.stdout.readline())
        trace = record(tmp_path, "--pid", shell.pid, "-d", "0.5s")
    assert worker in pids_in(trace) and stranger.pid not in pids_in(trace)
    assert share(folded(trace), "_start", "main") > 90


def test_no_children_leaves_out_only_those_that_exist_already(case, tmp_path):
    script = (f"{case('shares')} 100 & echo; until [ -e kiri.trace ]; do sleep 0.05; done; "
              f"{case('churn')} forks 5")
    with family(script, cwd=tmp_path) as shell:
        shell.stdout.readline()
        stacks = folded(record(tmp_path, "--no-children", "--pid", shell.pid))
    assert share(stacks, "large") == 0 and share(stacks, "briefly") > 50


def test_the_daemon_does_not_follow_itself(tmp_path):
    with family(f"{SAMPLED} --wall -d 0.3s --pid $$ & echo $!; wait $!", cwd=tmp_path) as shell:
        shell.stdout.readline()
        assert shell.wait(60) == 0
    assert pids_in(tmp_path / "kiri.trace") == {shell.pid}


def test_pids_may_be_separate_words(tmp_path):
    with running("sleep", 100) as one, running("sleep", 100) as other:
        trace = record(tmp_path, "--pid", one.pid, other.pid, one.pid, "--wall", "-d", "0.2s")
    assert pids_in(trace) == {one.pid, other.pid}


def daemonise(folder, worker, *options):
    """Records a command that leaves `worker` behind, and returns the log and the worker's pid."""
    script = f"{worker} >/dev/null 2>&1 & echo $!"
    result = run(SAMPLED, *options, "--", "sh", "-c", script, cwd=folder)
    return result.stderr, int(result.stdout)


def test_a_duration_outlasts_a_command_that_daemonises(case, tmp_path):
    log, worker = daemonise(tmp_path, f"{case('shares')} 100", "-d", "0.7s")
    os.kill(worker, signal.SIGKILL)  # fails unless it was left running
    assert f"--pid {worker}\n" in log
    assert profile(cwd=tmp_path)["summary"]["duration"] >= 0.7 * SECOND
    assert share(folded(cwd=tmp_path), "main", "large") > 30


def test_a_duration_ends_with_the_last_survivor(case, tmp_path):
    log, _ = daemonise(tmp_path, f"{case('shares')} 1", "-d", "1h")
    assert "left running" not in log
    assert share(folded(cwd=tmp_path), "main", "medium") == pytest.approx(30, abs=6)


def test_without_a_duration_the_survivors_are_named(tmp_path):
    log, worker = daemonise(tmp_path, "sleep 100")
    os.kill(worker, signal.SIGKILL)
    assert re.search(rf"left running: {worker} \(\w+\); attach with: kiri-sampled --pid {worker}\n",
                     log)
    assert "almost no CPU" not in log
