"""Without BPF, plain perf_event samples one's own processes."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from support.programs import run
from support.recording import build, running, share, wait_until
from support.traces import by_name, folded, profile

pytestmark = pytest.mark.slow
AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
LUMP = "[kernel, not sampled]"
UNMEASURED = "[not measured]"


@pytest.fixture(autouse=True)
def perf_event_is_allowed():
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("kernel.perf_event_paranoid is above 2")


def sample(home, *arguments, status=0):
    return run(home / "kiri-sampled", *arguments, cwd=home, status=status, **AS_NOBODY)


def test_shares_and_one_notice(home):
    result = sample(home, "--", build("shares.c", home), 8)
    assert result.stderr.count("without BPF") == 1 and "64 KiB" in result.stderr
    stacks = folded(cwd=home)
    for name, percent in {"large": 60, "medium": 30, "small": 10}.items():
        assert share(stacks, "_start", "main", name) == pytest.approx(percent, abs=4)


def test_time_in_the_kernel_keeps_its_share(home):
    sample(home, "--", build("half_kernel.c", home))
    functions = by_name(profile(cwd=home))
    assert functions[LUMP]["own"]["percent"] == pytest.approx(50, abs=5)
    assert functions["computing"]["total"]["percent"] == pytest.approx(50, abs=5)


def test_threads_old_and_new(home):
    with running(build("threads.c", home), **AS_NOBODY) as target:
        time.sleep(0.5)
        sample(home, "--pid", target.pid, "-d", "1.5s")
    stacks = folded(cwd=home)
    assert share(stacks, "early") > 20 and share(stacks, "late") > 10


def test_children(home):
    sample(home, "--", build("churn.c", home), "execs", 20)
    assert share(folded(cwd=home), "main", "briefly") > 75


def test_a_stack_past_64_kib_is_truncated(home):
    sample(home, "-d", "0.5s", "--", build("big_frames.c", home))
    stacks = folded(cwd=home)
    assert share(stacks, "leaf") == share(stacks, "[truncated]", "leaf") > 80


def test_what_needs_root_says_so(home):
    with running("sleep", 100) as not_theirs:
        assert "run with sudo" in sample(home, "--pid", not_theirs.pid, status=1).stderr
    message = sample(home, "--wall", "--", "true", status=1).stderr
    assert "--wall needs BPF" in message and "run with sudo" in message
    assert not (home / "kiri.trace").exists()


def test_existing_children_are_followed(home):
    script = f"{build('shares.c', home)} 100 & echo $!; read end; kill $!"
    with running("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 **AS_NOBODY) as shell:
        shell.stdout.readline()
        log = sample(home, "--pid", shell.pid, "-d", "0.5s").stderr
        shell.communicate()
    assert share(folded(cwd=home), "main") > 80 and "not measured" not in log


def setgid_copy(source, home):
    program = build(source, home, name="setgid")
    os.chown(program, 0, 12345)
    program.chmod(0o2755)
    if os.statvfs(home).f_flag & os.ST_NOSUID:
        pytest.skip(f"{home} is mounted with nosuid")
    return program


@pytest.mark.parametrize("script", ["./shares 2; exec ./setgid 2", "./setgid 2; ./shares 2; true"])
def test_the_time_of_a_setgid_program_is_shown_as_not_measured(home, script):
    build("shares.c", home)
    setgid_copy("shares.c", home)
    log = sample(home, "--", "sh", "-c", script).stderr
    assert "setgid and its children is not measured" in log
    report = profile(cwd=home)
    assert by_name(report)[UNMEASURED]["own"]["percent"] == pytest.approx(50, abs=6)
    assert any("not measured" in warning for warning in report["summary"]["warnings"])


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_setgid_programs_that_end_before_they_are_noticed(home, how):
    (home / "brief.c").write_text('#include "spin.h"\nint main(void) { SPIN(0.002); }\n')
    setgid_copy(home / "brief.c", home)
    loop = "for i in $(seq 100); do ./setgid; done; times"
    if how == "launched":
        times = sample(home, "--", "sh", "-c", loop).stdout
    else:
        with running("sh", "-c", f"read go; {loop}; read end", cwd=home, text=True, bufsize=1,
                     stdin=subprocess.PIPE, stdout=subprocess.PIPE, **AS_NOBODY) as shell, \
                running(home / "kiri-sampled", "--pid", shell.pid, cwd=home, **AS_NOBODY) as daemon:
            wait_until((home / "kiri.trace").exists)
            shell.stdin.write("\n")
            times = shell.stdout.readline() + shell.stdout.readline()
            daemon.terminate()
            assert daemon.wait(30) == 0
    truth = sum(float(word[2:-1]) for word in times.split())  # "0m0.25s"
    report = profile(cwd=home)
    assert by_name(report)[UNMEASURED]["own"]["percent"] > 60
    assert report["summary"]["recorded"]["time"] / 1e9 == pytest.approx(truth, rel=0.25)
