"""A calm recording gives back memory and slows its timers, and is right when that ends."""
import subprocess
from pathlib import Path

import pytest

from support.recording import build, recording, running, wait_until
from support.traces import by_name, folded, profile

MIB = 1 << 20


def largest_ring(pid):
    ranges = (line.split()[0].split("-") for line in Path(f"/proc/{pid}/maps").open()
              if "bpf-map" in line)
    return max(int(end, 16) - int(start, 16) for start, end in ranges)


@pytest.mark.full
def test_another_cpu_new_names_and_a_huge_stack_after_a_calm(tmp_path):
    program = build(Path(__file__).parent / "programs/awakening.c", tmp_path)
    with running(program, stdin=subprocess.PIPE) as target, \
            recording(tmp_path / "t", "--pid", target.pid) as daemon:
        assert largest_ring(daemon.pid) > 16 * MIB
        wait_until(lambda: largest_ring(daemon.pid) < 4 * MIB, timeout=60)
        target.communicate(b"\n", timeout=60)
        daemon.communicate(timeout=60)
    report = profile(tmp_path / "t")
    functions = by_name(report)
    assert functions["moved"]["total"]["time"] == pytest.approx(0.5e9, rel=0.15)
    assert functions["deep"]["total"]["time"] == pytest.approx(1.5e9, rel=0.25)
    assert report["summary"]["lost"] <= 3
    assert all(stack.startswith("_start;") for stack in folded(tmp_path / "t") if "deep" in stack)
    # The C library's DWARF is compressed, and was given back meanwhile.
    assert any(str(function["file"]).endswith("sort.c") for function in report["functions"])
