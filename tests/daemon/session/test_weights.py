"""Each sample weighs the time that really passed, however much its stack costs to copy."""
import re
from pathlib import Path

import pytest

from support.recording import build, record, recording, running
from support.traces import SECOND, by_name, profile, seconds_under

pytestmark = pytest.mark.slow


@pytest.mark.unsanitized
@pytest.mark.parametrize("frequency", [999, 20000])
def test_the_same_work_weighs_the_same_at_any_depth(tmp_path, frequency):
    # Where a loop lies changes its speed by half on some processors.
    program = build("two_depths.c", tmp_path, "-falign-loops=64")
    report = profile(record(tmp_path, "-F", frequency, "--", program))
    deep, shallow = seconds_under(report, "deep_work"), seconds_under(report, "shallow_work")
    assert deep / (deep + shallow) == pytest.approx(0.5, abs=0.05)
    assert report["summary"]["truncated"]["samples"] == 0


def test_threads_that_switch_without_rest_add_up_to_the_recording(case, tmp_path):
    report = profile(record(tmp_path, "--wall", "--", case("hand_over")))
    totals = [thread["total"]["time"] for thread in report["threads"]]
    assert totals == pytest.approx([report["summary"]["duration"]] * 2, rel=0.06)


def record_deep(case, folder, *arguments, options=()):
    trace = record(folder, *options, "--", case("deep_stacks"), *arguments)
    report = profile("--cost-centre", "take_turns", "--cost-centre", "deep",
                     "--cost-centre", "shallow", trace)
    assert report["summary"]["lost"] == 0
    return report


@pytest.mark.unsanitized
@pytest.mark.parametrize("home, size, frames", [
    ("main", 8000, "small"), ("thread", 8100, "large"), ("fork", 1000, "large")])
def test_no_stack_of_up_to_8_mib_is_cut(case, tmp_path, home, size, frames):
    report = record_deep(case, tmp_path, home, size, frames, "spin")
    assert report["summary"]["truncated"]["samples"] == 0
    assert seconds_under(report, "shallow") == pytest.approx(1.5, rel=0.05)
    assert seconds_under(report, "deep") == pytest.approx(1.5, rel=0.15)
    assert by_name(report)["deep"]["total"]["samples"] < 1500 * 2 * 128 / size


def test_a_fibers_window_grows_to_fit_its_stack(case, tmp_path):
    report = record_deep(case, tmp_path, "fiber", 300, "large", "spin")
    assert report["summary"]["truncated"]["time"] < 0.3 * SECOND
    assert seconds_under(report, "deep") == pytest.approx(1.5, rel=0.1)


@pytest.mark.unsanitized
def test_waits_under_a_large_stack_are_thinned_too(case, tmp_path):
    report = record_deep(case, tmp_path, "main", 4000, "large", "nap", options=["--wall"])
    assert report["summary"]["truncated"]["samples"] == 0
    assert seconds_under(report, "deep") == pytest.approx(seconds_under(report, "shallow"),
                                                          rel=0.15)
    assert by_name(report)["deep"]["total"]["samples"] < 300


def test_no_map_value_is_too_large_for_linux_5_15(tmp_path):
    with running("sleep", 60) as target, \
            recording(tmp_path / "t", "--wall", "--pid", target.pid) as daemon:
        sizes = []
        for descriptor in Path(f"/proc/{daemon.pid}/fdinfo").iterdir():
            try:
                details = descriptor.read_text()
            except FileNotFoundError:
                continue
            sizes += map(int, re.findall(r"value_size:\s+(\d+)", details))
    assert 64 << 10 < max(sizes) < 4 << 20
