"""The trace goes where it was asked to, belongs to the user, and replaces nothing by surprise."""
import os
import subprocess

import pytest

from support.programs import run
from support.recording import SAMPLED, record
from support.traces import analyze, profile

NOBODY = 65534
AS_UNDER_SUDO = {**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)}


def refusal(folder, *arguments):
    lines = run(SAMPLED, *arguments, cwd=folder, status=1).stderr.splitlines()
    assert len(lines) == 1
    return lines[0]


def test_an_earlier_trace_is_kept(tmp_path):
    run(SAMPLED, "--arguments", "--", "true", "first", cwd=tmp_path)
    run(SAMPLED, "--arguments", "--", "true", "second", cwd=tmp_path)
    assert profile(cwd=tmp_path)["summary"]["target"] == "true second"
    assert profile(tmp_path / "kiri.trace.old")["summary"]["target"] == "true first"


@pytest.mark.parametrize("arguments, cause", [
    (("--pid", 2**22 + 1), "no such process"),
    (("--", "no-such-program"), "cannot run no-such-program: No such file"),
    (("--", "/"), "cannot run /: Permission denied"),
    (("--cgroup", "no/such/cgroup"), "no such cgroup"),
])
def test_a_run_that_cannot_start_leaves_the_earlier_trace(tmp_path, arguments, cause):
    (tmp_path / "kiri.trace").write_text("earlier")
    assert cause in refusal(tmp_path, *arguments)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"kiri.trace": "earlier"}


@pytest.mark.parametrize("output, cause", [
    ("missing/t", "No such file or directory"), (".", "it is a folder"),
    ("/dev/null/t", "Not a directory"), pytest.param("x" * 300, "File name too long", id="long"),
])
def test_an_unwritable_output_runs_no_command(tmp_path, output, cause):
    assert cause in refusal(tmp_path, "-o", output, "--", "touch", "ran")
    assert not (tmp_path / "ran").exists()


def test_under_sudo_the_trace_and_the_command_are_the_users(home):
    result = run(SAMPLED, "--", "sh", "-c", "id -u; id -ru; id -G; echo $USER", cwd=home,
                 env=AS_UNDER_SUDO)
    assert result.stdout.split() == [str(NOBODY)] * 3 + ["nobody"]
    status = (home / "kiri.trace").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (NOBODY, NOBODY, 0o600)


@pytest.mark.parametrize("exists", [True, False])
def test_a_symlink_is_not_followed(tmp_path, exists):
    victim = tmp_path / "victim"
    if exists:
        victim.write_text("precious")
    (tmp_path / "kiri.trace").symlink_to(victim)
    assert "symlink" in refusal(tmp_path, "--", "true")
    assert victim.read_text() == "precious" if exists else not victim.exists()


def test_a_link_in_place_of_the_old_trace_is_not_written_through(tmp_path):
    victim = tmp_path / "victim"
    victim.write_text("precious")
    os.link(victim, tmp_path / "kiri.trace")
    (tmp_path / "kiri.trace.old").symlink_to(victim)
    record(tmp_path, "--", "true")
    assert victim.read_text() == "precious"


def test_a_folder_is_reached_only_through_trusted_symlinks(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "mine").symlink_to("theirs")
    (tmp_path / "theirs").symlink_to(tmp_path / "real")
    run(SAMPLED, "-o", "mine/first", "--", "true", cwd=tmp_path)
    os.lchown(tmp_path / "theirs", 12345, 12345)
    assert "symlink made by user 12345" in refusal(tmp_path, "-o", "mine/second", "--", "true")
    assert os.listdir(tmp_path / "real") == ["first"]


def test_a_strangers_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "kiri.trace")
    os.chown(tmp_path / "kiri.trace", 12345, 12345)
    assert "nor a pipe of yours" in refusal(tmp_path, "--", "true")


def test_a_trace_can_be_piped(case, tmp_path):
    script = f"echo noise; {case('shares')} 1"
    with subprocess.Popen([SAMPLED, "-o", "-", "--", "sh", "-c", script], cwd=tmp_path,
                          stdout=subprocess.PIPE) as daemon:
        report = profile("-", stdin=daemon.stdout)
    assert report["summary"]["warnings"] == [] and report["functions"][0]["name"] == "large"
    assert os.listdir(tmp_path) == []


def test_a_hostile_name_stays_text(case, tmp_path):
    program = tmp_path / "a\x1b[31m;b\n"
    program.write_bytes(case("shares").read_bytes())
    program.chmod(0o755)
    result = run(SAMPLED, "--", program, 1, cwd=tmp_path)
    assert "\x1b" not in result.stderr + analyze(cwd=tmp_path).stdout
