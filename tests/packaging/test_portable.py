"""The portable tarball, in a root that has nothing else."""
from pathlib import Path

import pytest

from support.programs import run
from support.recording import build, share
from support.traces import folded

pytestmark = pytest.mark.full

IN_EMPTY_ROOT = """
    mkdir -p proc sys dev; mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev
    exec chroot . "$@"
"""


def test_it_records_counts_and_reports(tmp_path, make_here):
    tarball = Path(make_here("portable").splitlines()[-1])
    run("tar", "-xf", tarball, cwd=tmp_path)
    programs = Path("/", tarball.name.removesuffix(".tar.gz"), "bin")
    build("shares.c", tmp_path, "-g", "-static")

    def inside(name, *arguments):
        return run("unshare", "--mount", "sh", "-euc", IN_EMPTY_ROOT, "sh", programs / name,
                   *arguments, cwd=tmp_path)

    assert "BPF" not in inside("kiri-sampled", "--calls=large", "--", "/shares", 5).stderr
    assert share(folded(tmp_path / "kiri.trace"), "main", "large") == pytest.approx(60, abs=5)
    assert "large: 5\n" in inside("kiri-analyze", "-f", "cprof").stdout
    assert inside("kiri-tokenize", "--version").stdout.startswith("kiri-tokenize ")
