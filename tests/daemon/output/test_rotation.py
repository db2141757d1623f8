"""Real recordings with --rotate."""
import re
import signal
import subprocess

import pytest

from support.programs import run
from support.recording import SAMPLED, build, running, share, wait_until
from support.traces import MILLISECOND, SECOND, analyze, folded, profile

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shares(tmp_path_factory):
    return build("shares.c", tmp_path_factory.mktemp("rotation"))


def test_no_sample_is_lost_or_doubled_between_files(tmp_path, shares):
    log = run(SAMPLED, "--output", tmp_path, "--rotate", "100ms", "--", shares, 10).stderr
    files = sorted(tmp_path.iterdir())
    assert len(files) >= 10 and {path.suffix for path in files} == {".trace"}

    alone = [profile(path)["summary"] for path in files]
    assert not any(part["lost"] or part["unfinished_inputs"] for part in alone)
    for part, following in zip(alone, alone[1:]):
        assert abs(part["start"] + part["duration"] - following["start"]) < MILLISECOND

    taken = int(re.search(r"recorded ([\d,]+) samples", log)[1].replace(",", ""))
    stacks = folded(tmp_path)
    assert sum(part["recorded"]["samples"] for part in alone) == taken
    assert profile(tmp_path)["summary"]["recorded"]["samples"] == taken
    assert sum(part["recorded"]["time"] for part in alone) == pytest.approx(2 * SECOND, rel=0.1)
    assert share(stacks, "main", "large") == pytest.approx(60, abs=5)


def test_a_wait_that_spans_files_is_counted_once(tmp_path):
    with running("sleep", 600) as sleeper:
        run(SAMPLED, "--output", tmp_path, "--rotate", "200ms", "--wall", "--duration", "1s",
            "--pid", sleeper.pid)
    summary = profile(tmp_path)["summary"]
    assert summary["inputs"] > 1
    assert summary["recorded"]["time"] == pytest.approx(summary["duration"], rel=0.1)


def test_a_killed_recording_is_recovered_and_delivered(tmp_path, shares):
    folder = tmp_path / "traces"
    options = ["--output", folder, "--rotate", "1h", "--on-rotate", "echo"]

    def has_samples(path):
        return "large" in analyze(path, status=None).stdout

    with running(shares, 1000) as target, running(SAMPLED, *options, "--pid", target.pid):
        wait_until(lambda: any(map(has_samples, folder.glob("*.partial"))))
    (partial,) = folder.iterdir()

    result = run(SAMPLED, *options, "--", "true")
    recovered, new = sorted(folder.iterdir())
    assert recovered == partial.with_suffix(".trace") and has_samples(recovered)
    assert profile(folder)["summary"]["unfinished_inputs"] == 1
    assert not result.stdout and [str(recovered), str(new)] == [
        line for line in result.stderr.splitlines() if not line.startswith("kiri-sampled: ")]


def test_a_stuck_program_costs_no_sample_and_sigterm_finishes_the_file(tmp_path, shares):
    folder, program = tmp_path / "traces", tmp_path / "stuck"
    program.write_text(f"#!/bin/sh\nwhile ! test -e {tmp_path}/go; do sleep 0.05; done\n")
    program.chmod(0o755)
    with running(shares, 1000) as target, running(
            SAMPLED, "--output", folder, "--rotate", "200ms", "--on-rotate", program, "--pid",
            target.pid, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            wait_until(lambda: len(list(folder.glob("*.undelivered"))) >= 5)
        finally:
            (tmp_path / "go").touch()
        daemon.send_signal(signal.SIGTERM)
        log = daemon.communicate(timeout=60)[1]
    assert daemon.returncode == 0 and ", 0 lost" in log and "\r" not in log and "\x1b" not in log
    assert {path.suffix for path in folder.iterdir()} == {".trace"}
    assert log.count("delivered") == len(list(folder.iterdir()))


def test_a_full_disk_leaves_only_traces_that_open(tmp_path, shares):
    script = """mount -t tmpfs -o size=16k tmpfs disk
        "$0" --output disk --rotate 100ms -- "$1" 5; echo $?; cp -r disk copy"""
    (tmp_path / "disk").mkdir()
    result = run("unshare", "--mount", "sh", "-c", script, SAMPLED, shares, cwd=tmp_path)
    assert result.stdout == "1\n" and "No space left on device" in result.stderr
    assert [profile(path)["version"] for path in tmp_path.glob("copy/*.trace")]
