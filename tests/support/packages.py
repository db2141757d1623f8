"""Debian's packages of another release."""
import tempfile
from pathlib import Path

from support.programs import CACHE, require, run


def debian_root(name, release, *packages):
    """A cached system of that release, with the packages installed, for chroot."""
    root = CACHE / "roots" / f"{release}-{name}"
    if not root.exists():
        root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as folder:
            run(require("mmdebstrap"), "--variant=apt", f"--include={','.join(packages)}", release,
                Path(folder, "root"), timeout=1800)
            Path(folder, "root").rename(root)
    return root
