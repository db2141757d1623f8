"""The reader of a piped trace may stall. That loses no sample, and does not hold the daemon."""
import contextlib
import fcntl
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.recording import SAMPLED, running, wait_until
from support.traces import SECOND, profile

pytestmark = pytest.mark.slow
PIPE_SIZE = 1 << 20
STALLED = "its reader has stalled"


@contextlib.contextmanager
def piping(*arguments):
    """A daemon that records into a pipe that is already full, and that pipe's other end."""
    ours, theirs = os.pipe()
    fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
    os.write(theirs, bytes(PIPE_SIZE))
    with open(ours, "rb") as pipe, running(SAMPLED, "-o", "-", *arguments, stdout=theirs,
                                           stderr=subprocess.PIPE, text=True) as daemon:
        os.close(theirs)
        yield daemon, pipe


def await_relay(daemon):
    wait_until(lambda: any(name.read_text() == "kiri-relay\n"
                           for name in Path(f"/proc/{daemon.pid}/task").glob("*/comm")))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run(number):
    with running("sleep", 100) as target, piping("--pid", target.pid) as (daemon, _):
        await_relay(daemon)
        daemon.send_signal(number)
        assert daemon.wait(30) == 1 and STALLED in daemon.stderr.read()


def test_the_duration_ends_the_run_and_its_command():
    with piping("-d", "0.1s", "--", "sleep", 100) as (daemon, _):
        assert daemon.wait(30) == 1
        assert STALLED in daemon.communicate(timeout=30)[1]  # which the command holds open too


def test_a_late_reader_gets_everything(case, tmp_path):
    script = f"{case('shares')} 2; echo done >&2"
    with piping("--", "sh", "-c", script) as (daemon, pipe):
        assert daemon.stderr.readline() == "done\n"
        (tmp_path / "t").write_bytes(pipe.read()[PIPE_SIZE:])
        assert daemon.wait(30) == 0
    summary = profile(tmp_path / "t")["summary"]
    assert summary["lost"] == summary["unfinished_inputs"] == 0
    assert summary["recorded"]["time"] == pytest.approx(0.4 * SECOND, rel=0.15)
