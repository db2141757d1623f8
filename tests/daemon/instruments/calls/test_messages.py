"""What users are told about counting is true, and short enough to read."""
import collections
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.counting import PROGRAMS, ready
from support.programs import require, run
from support.recording import CASES, SAMPLED, build, record, running, wait_until
from support.traces import analyze, profile

BLAME = re.compile("as root|sudo|No such process|ptrace")


def attaching(trace, process):
    trace.unlink(missing_ok=True)
    return running(SAMPLED, "--calls=*", "--pid", process.pid, "--output", trace, text=True,
                   stderr=subprocess.PIPE)


@pytest.mark.parametrize("steps", [2, pytest.param(12, marks=pytest.mark.full)])
def test_a_target_exits_during_the_attach_or_the_detach(tmp_path, steady, steps):
    trace, began = tmp_path / "t", time.monotonic()
    with ready(steady) as process, attaching(trace, process) as daemon:
        wait_until(trace.exists)
        attach_time = time.monotonic() - began
        daemon.send_signal(signal.SIGINT)
        process.stdin.close()
        messages = daemon.communicate(timeout=60)[1]
        assert (daemon.returncode, process.wait(60)) == (0, 0) and not BLAME.search(messages)

    for step in range(steps):
        with ready(steady) as process, attaching(trace, process) as daemon:
            time.sleep(attach_time * (step + 1) / (steps + 1))
            process.stdin.close()
            assert process.wait(60) == 0
            messages = daemon.communicate(timeout=60)[1]
            assert not BLAME.search(messages), messages


@pytest.mark.full
def test_a_target_that_takes_long_to_free_its_memory(tmp_path):
    """It has lost its memory well before it counts as ended."""
    script = ("import mmap, os\n"
              "held = mmap.mmap(-1, 1 << 30, mmap.MAP_SHARED | mmap.MAP_POPULATE)\n"
              "input('ready\\n'); os._exit(0)")
    with ready(sys.executable, "-c", script) as process, \
            attaching(tmp_path / "t", process) as daemon:
        wait_until((tmp_path / "t").exists)
        print(file=process.stdin, flush=True)
        wait_until(lambda: not Path(f"/proc/{process.pid}/cmdline").read_bytes())
        daemon.send_signal(signal.SIGINT)
        messages = daemon.communicate(timeout=60)[1]
    assert daemon.returncode == 0 and "cannot" not in messages, messages


def test_commands_that_exit_at_once(tmp_path):
    result = run(SAMPLED, "--calls", "--", "sh", "-c",
                 "for i in 1 2 3 4 5 6 7 8; do /bin/true & (exit) & done; exit 7", cwd=tmp_path,
                 status=7)
    assert not BLAME.search(result.stderr), result.stderr


@pytest.mark.slow
def test_children_that_take_long_to_exit(tmp_path):
    """Each is without memory, and not yet a zombie, while the kernel frees its pages."""
    program = build(PROGRAMS / "slow_exits.c", tmp_path)
    result = run(SAMPLED, "--calls", "--", program, cwd=tmp_path)
    assert "cannot" not in result.stderr


@pytest.mark.full
def test_what_is_not_counted_in_a_ghc_program(tmp_path):
    run(require("ghc"), "-O", "-outputdir", tmp_path, "-o", tmp_path / "lazy", CASES / "Lazy.hs")
    trace = record(tmp_path, "--calls=*", "--", tmp_path / "lazy")
    reasons = collections.Counter(function["not_counted"] for function in
                                  profile(trace)["functions"] if function["not_counted"])
    assert reasons.total() > 500

    cprof = analyze("--format", "cprof", trace).stdout
    listed = cprof[cprof.index("Not counted"):]
    assert len(listed) < 400 * (len(reasons) + 1)
    assert {reason: int(count.replace(",", "")) for reason, count in re.findall(
        r"^Not counted \((.*)\): (\S+) function", listed, re.M) if reason in reasons} == reasons
