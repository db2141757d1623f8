"""However a recording ends, its trace is readable and the target is unharmed."""
import os
import pty
import re
import signal
import subprocess
import time

import pytest

from support.programs import run
from support.recording import SAMPLED, record, recording, running, wait_until
from support.traces import analyze, profile

pytestmark = pytest.mark.slow
SECOND = 10**9


@pytest.fixture
def target(case):
    with running(case("shares"), 500) as process:
        yield process
        assert process.poll() is None


def summary(trace):
    return profile(trace)["summary"]


def read_to_end(terminal):
    screen = b""
    try:
        while more := os.read(terminal, 4096):
            screen += more
    except OSError:  # how a terminal reports that its other side is closed
        pass
    return screen.decode()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_trace(target, tmp_path, number):
    with recording(tmp_path / "t", "--pid", target.pid) as daemon:
        time.sleep(0.2)
        daemon.send_signal(number)
        assert daemon.wait(30) == 0
    run("zstd", "--test", tmp_path / "t")
    assert summary(tmp_path / "t")["unfinished_inputs"] == 0
    assert summary(tmp_path / "t")["recorded"]["samples"] > 0


def test_a_terminal_shows_a_live_line_and_the_next_command(target, tmp_path):
    ours, theirs = pty.openpty()
    with running(SAMPLED, "--pid", target.pid, "-d", "500ms", "-o", "my run", cwd=tmp_path,
                 stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        screen = read_to_end(ours)
    assert re.search(r"0\.[1-4] s, \d+ samples, 0 lost, [\d.]+ (B|KiB)", screen)
    assert screen.endswith("kiri-analyze 'my run'\r\n")
    assert summary(tmp_path / "my run")["duration"] >= 0.5 * SECOND


def test_a_log_gets_plain_lines(target, tmp_path):
    result = run(SAMPLED, "--pid", target.pid, "-d", "0.2", cwd=tmp_path, text=False)
    assert result.stdout == b"" and b"\r" not in result.stderr and b"\x1b" not in result.stderr


def test_kill_loses_about_a_second(target, tmp_path):
    with recording(tmp_path / "t", "--pid", target.pid):
        time.sleep(2.5)
    assert summary(tmp_path / "t")["duration"] > 1.3 * SECOND
    assert summary(tmp_path / "t")["unfinished_inputs"] == 1
    assert summary(tmp_path / "t")["warnings"][0][:30] in analyze(tmp_path / "t").stdout


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
def test_a_command_gives_its_status(tmp_path, script, status):
    assert summary(record(tmp_path, "--", "sh", "-c", script, status=status))["lost"] == 0


def test_a_command_inherits_nothing_of_the_daemons(tmp_path):
    script = "ls /proc/$$/fd; ulimit -n; nice; grep -E 'Sig(Blk|Ign)' /proc/self/status; cat"
    limited = ("prlimit", "--nofile=500:1000")
    assert run(*limited, SAMPLED, "--", "sh", "-c", script, cwd=tmp_path, input="x").stdout == \
        run(*limited, "sh", "-c", script, input="x").stdout


def test_the_duration_ends_a_command(tmp_path):
    result = run(SAMPLED, "-d", "0.2", "--", "sh", "-c", "echo $$; exec sleep 100", cwd=tmp_path)
    assert not os.path.exists(f"/proc/{int(result.stdout)}")


def test_a_signal_is_passed_on_to_a_command(tmp_path):
    with recording(tmp_path / "t", "--", "sleep", 100) as daemon:
        daemon.terminate()
        assert daemon.wait(30) == 128 + signal.SIGTERM
    assert summary(tmp_path / "t")["unfinished_inputs"] == 0


def test_a_full_ring_counts_every_loss(case, tmp_path):
    script = f"read go; exec {case('big_frames')}"
    with running("sh", "-c", script, stdin=subprocess.PIPE) as target, \
            recording(tmp_path / "t", "--pid", target.pid) as daemon:
        target.stdin.close()
        time.sleep(0.1)
        daemon.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, target.pid, os.WEXITED | os.WNOWAIT)
        daemon.send_signal(signal.SIGCONT)
        assert daemon.wait(30) == 0
    figures = summary(tmp_path / "t")
    assert figures["lost"] > 500
    # Two seconds, at a period up to 12% off the nominal one.
    assert figures["lost"] + figures["recorded"]["samples"] == pytest.approx(2000, rel=0.18)


def test_a_full_disk(target, tmp_path):
    (tmp_path / "disk").mkdir()
    script = (f"mount -t tmpfs -o size=4k none disk; {SAMPLED} -F 5000 --pid {target.pid} -o disk/t"
              "; status=$?; cp disk/t t; exit $status")
    result = run("unshare", "--mount", "sh", "-c", script, cwd=tmp_path, status=1)
    assert "cannot write disk/t: No space left on device" in result.stderr
    assert summary(tmp_path / "t")["unfinished_inputs"] == 1


def test_a_file_size_limit(target, tmp_path):
    result = run("prlimit", "--fsize=16000", SAMPLED, "-F", 20000, "--pid", target.pid,
                 cwd=tmp_path, status=1)
    assert "cannot write kiri.trace: File too large" in result.stderr
    assert summary(tmp_path / "kiri.trace")["recorded"]["samples"] > 0


def test_a_closed_pipe_lets_a_command_run_on(case, tmp_path):
    script = f"{case('shares')} 8; touch finished"
    with running(SAMPLED, "-o", "-", "--", "sh", "-c", script, cwd=tmp_path,
                 stdout=subprocess.PIPE, stderr=subprocess.PIPE) as daemon:
        daemon.stdout.read(10)
        daemon.stdout.close()
        assert daemon.wait(60) == 1
        assert b"cannot write standard output: Broken pipe" in daemon.stderr.read()
    wait_until((tmp_path / "finished").exists)


@pytest.mark.unsanitized  # LeakSanitizer needs descriptors of its own
def test_any_file_limit_gives_a_trace_or_a_clear_error(target, tmp_path):
    statuses = set()
    for limit in range(5, 50, 3):
        result = run("prlimit", f"--nofile={limit}", SAMPLED, "--pid", target.pid, "-d", "50ms",
                     cwd=tmp_path, status=None)
        statuses.add(result.returncode)
        assert result.returncode == 0 or "too many open files" in result.stderr.lower(), limit
    assert 1 in statuses and statuses <= {0, 1}
