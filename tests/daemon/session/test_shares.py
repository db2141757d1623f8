"""Programs whose true profile is known read true."""
import os
import subprocess

import pytest

from support.programs import run
from support.recording import build, record, recording, running, share
from support.traces import by_name, folded, profile

SECOND = 10**9


def test_shares_and_total_time(case, tmp_path):
    with running("sh", "-c", f"read go; exec {case('shares')} 15", stdin=subprocess.PIPE) as target:
        with recording(tmp_path / "t", "--pid", target.pid) as daemon:
            target.stdin.close()
            usage = os.wait4(target.pid, 0)[2]
            assert daemon.wait(30) == 0
    stacks, summary = folded(tmp_path / "t"), profile(tmp_path / "t")["summary"]
    for name, percent in {"large": 60, "medium": 30, "small": 10}.items():
        assert share(stacks, "_start", "main", name) == pytest.approx(percent, abs=3)
    assert summary["truncated"]["samples"] == summary["lost"] == 0
    used = usage.ru_utime + usage.ru_stime
    assert summary["recorded"]["time"] / SECOND == pytest.approx(used, rel=0.05)


def test_a_function_that_left_by_a_tail_call_is_put_back(case, tmp_path):
    assert "jmp" in run("objdump", "--disassemble=right", case("shares")).stdout
    stacks = folded(record(tmp_path, "--", case("shares"), 5))
    assert share(stacks, "right", "medium") == share(stacks, "medium") > 20
    assert share(stacks, "left", "small") == share(stacks, "small") > 5


@pytest.mark.full
@pytest.mark.parametrize("frequency", [99, 999, 1000, 4000])
def test_work_in_step_with_the_timer(case, tmp_path, frequency):
    trace = record(tmp_path, "-F", frequency, "--", case("lock_step"), frequency)
    assert by_name(profile(trace))["brief"]["total"]["percent"] == pytest.approx(10, abs=3)


def test_kernel_frames_stand_on_the_user_stack(case, tmp_path):
    stacks = folded(record(tmp_path, "--", case("half_kernel")))
    assert share(stacks, "main", "copying", "vfs_read_[k]") == pytest.approx(50, abs=4)


def test_a_command_is_sampled_from_its_first_instruction(tmp_path):
    source = tmp_path / "early.c"
    source.write_text('#include "spin.h"\n'
                      "__attribute__((constructor)) void early(void) { SPIN(0.03); }\n"
                      "int main(void) {}\n")
    report = profile(record(tmp_path, "-F", 10000, "--", build(source, tmp_path)))
    assert by_name(report)["early"]["total"]["time"] == pytest.approx(0.03 * SECOND, rel=0.25)
    assert not [function for function in report["functions"] if "kiri" in function["label"]]


def test_hundreds_of_threads_are_sampled_in_proportion(case, tmp_path):
    report = profile(record(tmp_path, "-F", 2000, "--", case("crowd")))
    heavy, light = (by_name(report)[name]["total"]["time"] for name in ("heavy", "light"))
    assert heavy / (heavy + light) == pytest.approx(0.75, abs=0.04)
    assert report["summary"]["threads"] >= 295


def test_stack_contents_never_reach_the_trace(tmp_path):
    source = tmp_path / "secret.c"
    source.write_text('#include "spin.h"\n'
                      'int main(void) { volatile char key[] = "correct horse"; SPIN(0.1);\n'
                      "return !key[0]; }\n")
    trace = record(tmp_path, "--", build(source, tmp_path))
    content = run("zstd", "--decompress", "--stdout", trace, text=False).stdout
    assert b"main" in content and b"correct" not in content
