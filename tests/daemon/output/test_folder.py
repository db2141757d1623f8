"""The folder of a rotated recording, written by a driver that does not sample."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.programs import BUILD, run
from support.recording import running, wait_until

TOOL = BUILD / "tests/daemon/output/rotation_tool"
NEW_YEAR = 1767225600  # 2026-01-01 00:00:00 UTC
NOBODY = 65534


def stem(second):
    return time.strftime("kiri-%Y%m%dT%H%M%S.000Z-00000abc", time.gmtime(NEW_YEAR + second))


def write(folder, seconds, keep=0, program="", **options):
    """Records one part for each second of the new year, and returns the log."""
    starts = "".join(f"{NEW_YEAR + second}\n" for second in seconds)
    return run(TOOL, "write", folder, keep, program, input=starts, **options).stderr


def writer(folder, program):
    return running(TOOL, "write", folder, 0, program, stdin=subprocess.PIPE, text=True)


def names(folder, pattern="*"):
    return sorted(path.name for path in folder.glob(pattern))


def traces(*seconds):
    return [stem(second) + ".trace" for second in seconds]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "traces"


@pytest.fixture
def script(tmp_path):
    def create(body):
        path = tmp_path / "hook"
        path.write_text(f"#!/bin/sh\ncd {tmp_path}\n{body}\n")
        path.chmod(0o755)
        return path
    return create


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def test_names_give_the_time_in_utc(tmp_path):
    folder = tmp_path / "new" / "deep"
    write(folder, [0, 60], env={"TZ": "Asia/Tokyo"})
    assert names(folder) == ["kiri-20260101T000000.000Z-00000abc.trace",
                             "kiri-20260101T000100.000Z-00000abc.trace"]
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_names_keep_their_order_when_the_clock_goes_back(folder):
    log = write(folder, [100, 100, 5]) + write(folder, [1])
    assert re.findall(r"finished \S+/(\S+)", log) == names(folder)
    assert len(names(folder)) == 4


def test_one_daemon_a_folder(folder):
    with writer(folder, "") as first:
        print(NEW_YEAR, file=first.stdin, flush=True)
        wait_until(lambda: names(folder, "*.trace"))
        assert "another kiri-sampled is recording there" in write(folder, [1], status=1)
    write(folder, [2])
    assert names(folder) == traces(0, 2)


def test_unusable_places_are_refused(tmp_path, folder):
    (tmp_path / "file").write_text("mine")
    assert "not a folder" in write(tmp_path / "file", [0], status=1)
    assert "standard output" in write("-", [0], status=1)
    folder.mkdir()
    os.chown(folder, NOBODY, NOBODY)
    assert f"belongs to user {NOBODY}" in write(folder, [0], status=1)
    assert (tmp_path / "file").read_text() == "mine" and not names(folder)


def test_recovery_keeps_every_whole_frame(folder):
    write(folder, [0])
    whole = (folder / traces(0)[0]).read_bytes()
    last_frame = whole.rindex(bytes.fromhex("28b52ffd"))
    for second, content in enumerate([whole, whole[:-3], b"", whole[:5]], 1):
        (folder / f"{stem(second)}.partial").write_bytes(content)

    write(folder, [])
    assert len(names(folder, "*.partial")) == 4, "a run that never started changed the folder"
    log = write(folder, [9])
    assert names(folder) == traces(0, 1, 2) + [stem(4) + ".damaged"] + traces(9)
    assert (folder / traces(1)[0]).read_bytes() == whole
    assert (folder / traces(2)[0]).read_bytes() == whole[:last_frame]
    assert log.count("recovered") == 2 and "setting it aside" in log
    run("zstd", "--test", *folder.glob("*.trace"))


def test_keep_removes_only_its_own_oldest(tmp_path, folder):
    write(folder, [10])
    size = (folder / traces(10)[0]).stat().st_size
    others = ["a.trace", "kiri-notes.txt", stem(0) + ".trace.bak", stem(0).upper() + ".trace",
              "kiri-20261301T000000.000Z-00000abc.trace", stem(0) + ".damaged", *traces(1)]
    for name in others:
        (folder / name).write_bytes(bytes(10 * size))
    os.chown(folder / traces(1)[0], NOBODY, NOBODY)
    (folder / traces(2)[0]).mkdir()
    (folder / traces(3)[0]).symlink_to(folder / "a.trace")

    write(folder, range(11, 17), keep=int(3.5 * size))
    assert names(folder) == sorted(others + traces(2, 3, 14, 15, 16))


def test_keep_spares_the_newest_however_many_must_go(folder):
    folder.mkdir()
    for name in traces(*range(2500)):
        (folder / name).write_text("old")
    write(folder, [3000], keep=1)
    assert names(folder) == traces(3000)


def test_each_trace_is_delivered_once_with_no_shell(tmp_path, script):
    folder = tmp_path / "-a b;$(touch x)"
    program = script('test -s "$1" && echo "$# $1" >> seen')
    write(f"./{folder.name}", range(5), program=program, cwd=tmp_path)
    write(folder, [5], program=program)
    assert lines_of(tmp_path / "seen") == [f"1 {folder / name}" for name in traces(*range(6))]
    assert names(folder) == traces(*range(6))


def test_the_program_may_move_the_trace_away(tmp_path, folder, script):
    log = write(folder, range(3), keep=1 << 20, program=script('mv "$1" .'))
    assert names(tmp_path, "*.trace") == traces(0, 1, 2)
    assert not names(folder) and "warning" not in log


def test_the_program_runs_as_the_invoker_with_a_clean_slate(tmp_path, folder):
    sudo = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}
    program = tmp_path / "report"
    program.write_text("#!/usr/bin/env -S cat /proc/self/status\n")
    program.chmod(0o755)
    tmp_path.chmod(0o755)
    log = write("traces", [0], program="./report", env=sudo, cwd=tmp_path)
    assert f"Uid:\t{NOBODY}\t{NOBODY}\t{NOBODY}" in log
    for mask in "SigBlk", "CapEff":
        assert f"{mask}:\t{0:016}" in log
    # make leaves the C library's own signals ignored, and no program can reset those.
    ignored = int(re.search(r"SigIgn:\t(\w+)", log)[1], 16)
    assert not [number for number in signal.valid_signals() if ignored >> (number - 1) & 1]
    assert {path.stat().st_uid for path in [folder, *folder.iterdir()]} == {NOBODY}


def test_a_mistyped_program_is_refused_at_once(folder):
    assert "no such program on PATH" in write(folder, [0], program="kiri-absent", status=1)
    assert "no shell reads it" in write(folder, [0], program="gzip -9", status=1)
    assert "not an executable file" in write(folder, [0], program="/etc/passwd", status=1)
    assert not folder.exists()


def test_a_program_that_cannot_start_is_logged(folder, script):
    program = script("")
    program.write_text("#!/absent\n")
    assert f"cannot run {program}: No such file" in write(folder, [0], program=program)


def test_undelivered_and_recovered_traces_survive_a_restart(tmp_path, folder, script):
    write(folder, [0])
    log = write(folder, [1, 2, 3], program="false")
    assert "exited with status 1" in log and "3 undelivered traces wait" in log
    (folder / traces(2)[0]).unlink()
    (folder / f"{stem(4)}.partial").write_bytes((folder / traces(0)[0]).read_bytes())

    log = write(folder, [5], program=script('basename "$1" >> seen'))
    assert lines_of(tmp_path / "seen") == traces(1, 3, 4, 5)
    assert f"{traces(2)[0]} is gone, and was never delivered" in log
    assert not names(folder, "*.undelivered")


def test_keep_warns_before_dropping_an_undelivered_trace(folder):
    write(folder, [0])
    log = write(folder, [1, 2], keep=1, program="false")
    assert re.findall(r"warning: removing \S+/(\S+), which was never delivered", log) == traces(1)
    assert names(folder) == [*traces(2), stem(2) + ".undelivered"]


def delivery_queue(folder, program, milliseconds=60000):
    return running(TOOL, "deliver", folder, program, milliseconds, stdin=subprocess.PIPE,
                   stderr=subprocess.PIPE, text=True)


def test_failures_are_retried_ever_more_slowly(tmp_path, folder, script):
    write(folder, [0], program="false")
    with delivery_queue(folder, script('date +%s.%N >> seen; test "$(wc -l < seen)" = 5')):
        wait_until(lambda: not names(folder, "*.undelivered"))
    times = [float(line) for line in lines_of(tmp_path / "seen")]
    assert len(times) == 5
    for earlier, later, pause in zip(times, times[1:], [0.05, 0.1, 0.2, 0.4]):
        assert later - earlier >= pause


def test_a_hopeless_trace_holds_up_no_other(folder, script):
    write(folder, range(3), program="false")
    with delivery_queue(folder, script(f'test "$1" != {folder / traces(0)[0]}')):
        wait_until(lambda: names(folder, "*.undelivered") == [stem(0) + ".undelivered"])


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_hung_program_is_ended_with_its_children(tmp_path, folder, script):
    write(folder, [0], program="false")
    program = script("test -s child && exit; trap '' TERM; sleep 600 & echo $! > child; wait")
    with delivery_queue(folder, program, milliseconds=500) as process:
        wait_until(lambda: not names(folder, "*.undelivered"))
        assert "still running after" in process.communicate("")[1]
    wait_until(lambda: has_ended(*lines_of(tmp_path / "child")))


def test_the_last_round_is_bounded(tmp_path, folder, script):
    write(folder, range(3), program="false")
    with delivery_queue(folder, script("touch started; exec sleep 600")) as process:
        wait_until((tmp_path / "started").exists)
        assert "3 undelivered traces wait" in process.communicate("", timeout=30)[1]


def test_a_slow_program_never_holds_up_writing(tmp_path, folder, script):
    program = script("while ! test -e go; do sleep 0.05; done")
    with writer(folder, program) as process:
        try:
            print(*range(NEW_YEAR, NEW_YEAR + 20), sep="\n", file=process.stdin, flush=True)
            wait_until(lambda: len(names(folder, "*.trace")) == 20)
            assert len(names(folder, "*.undelivered")) == 20
        finally:
            (tmp_path / "go").touch()
        wait_until(lambda: not names(folder, "*.undelivered"))
        assert len(os.listdir(f"/proc/{process.pid}/fd")) <= 7
