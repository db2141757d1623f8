"""A container's programs lie on overlayfs, where a file has several inode numbers."""
import lzma
from pathlib import Path

import pytest

from guest.machine import boot, kernel_file, kernel_image, make_initramfs
from support.recording import SAMPLED, build, share
from support.traces import folded

pytestmark = pytest.mark.full


@pytest.mark.parametrize("package", [
    "linux-image-cloud-amd64",
    pytest.param("linux-image-6.12-cloud-amd64", marks=pytest.mark.matrix)])
def test_a_program_on_overlayfs_is_named(package, tmp_path):
    code = kernel_file(package, "overlay", "*/overlayfs/overlay.ko*").read_bytes()
    module = tmp_path / "overlay.ko"
    module.write_bytes(code if code.startswith(b"\x7fELF") else lzma.decompress(code))
    initramfs = make_initramfs(tmp_path, Path(__file__).with_name("overlay.sh"),
                               [SAMPLED, build("shares.c", tmp_path), module])
    results = boot(kernel_image(package), initramfs, tmp_path)
    named = {trace.stem: share(folded(trace), "_start", "main") > 70
             for trace in results.glob("*.trace")}
    assert len(named) == 10, (results / "log").read_text()
    assert [step for step in named if not named[step]] == []
