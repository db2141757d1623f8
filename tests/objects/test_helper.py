"""Files are parsed without privileges, by a process that the recording can do without."""
import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from support.programs import run
from support.recording import SAMPLED, build, recording, running, share, wait_until
from support.traces import folded, profile

pytestmark = pytest.mark.slow


def helpers_of(daemon):
    children = (int(word) for task in Path(f"/proc/{daemon.pid}/task").iterdir()
                for word in (task / "children").read_text().split())
    found = []
    for pid in children:
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_text().startswith("kiri-helper"):
                found.append(pid)
    return found


def status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def test_the_daemon_links_no_parser():
    symbols = run("nm", SAMPLED).stdout
    assert "libdw" not in run("ldd", SAMPLED).stdout
    assert not [name for name in ("dwarf_begin", "elf_begin", "cplus_demangle") if name in symbols]


def test_helpers_have_no_privileges(tmp_path):
    with running("sleep", 60) as target, recording(tmp_path / "t", "--pid", target.pid,
                                                   "--wall") as daemon:
        wait_until(lambda: [status(pid)["Seccomp"] for pid in helpers_of(daemon)] == ["2", "2"])
        states = [status(pid) for pid in helpers_of(daemon)]
    assert len({state["Uid"] for state in states}) == 2
    for state in states:
        assert "0" not in state["Uid"].split() + state["Gid"].split() + state["Groups"].split()
        assert int(state["CapPrm"], 16) == 0 and state["NoNewPrivs"] == "1"


@contextlib.contextmanager
def upset_before_exec(folder, number):
    """A recording whose helpers get the signal just before they are needed for a new program."""
    script = f"read line; exec {build('shares.c', folder)}"
    read, write = os.pipe()
    with running("sh", "-c", script, stdin=read) as target, \
            recording(folder / "t", "--pid", target.pid) as daemon:
        wait_until(lambda: helpers_of(daemon))
        for pid in helpers_of(daemon):
            os.kill(pid, number)
        os.close(read)
        os.close(write)
        yield daemon


@pytest.mark.parametrize("number", [signal.SIGKILL, pytest.param(signal.SIGSTOP,
                                                                 marks=pytest.mark.full)])
def test_a_killed_or_hung_helper_costs_no_sample_and_no_name(tmp_path, number):
    with upset_before_exec(tmp_path, number) as daemon:
        assert daemon.wait(60) == 0
        assert ", 0 lost" in daemon.stderr.read()
    assert share(folded(tmp_path / "t"), "large") == pytest.approx(60, abs=4)
    assert profile(tmp_path / "t")["summary"]["recorded"]["time"] == pytest.approx(4e9, rel=0.1)


def test_a_hung_helper_does_not_outlast_the_recording(tmp_path):
    with upset_before_exec(tmp_path, signal.SIGSTOP) as daemon:
        hung = helpers_of(daemon)
        assert hung
        time.sleep(0.3)
        daemon.send_signal(signal.SIGINT)
        assert daemon.wait(30) == 0
    assert not [pid for pid in hung if Path(f"/proc/{pid}").exists()]
    assert share(folded(tmp_path / "t"), "main") > 50
