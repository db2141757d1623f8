"""Builds Haskell and Agda programs with Debian 12's compilers, or with Debian 13's in its root."""
import contextlib
import shutil
import tempfile
from pathlib import Path

from support.packages import debian_root
from support.programs import require, run


class Toolchain:
    """`prefix` runs a command in `folder`, which is on the host."""

    def __init__(self, folder, prefix):
        self.folder, self.prefix = folder, prefix

    def run(self, *command):
        return run(*self.prefix, *command, cwd=self.folder, timeout=600)

    def ghc(self, source, name, *flags):
        """Returns the command that runs the program."""
        shutil.copy(source, self.folder)
        self.run("ghc", "-O", *flags, "-outputdir", f"{name}.objects", "-o", name, source.name)
        return [*self.prefix, f"./{name}"]

    def agda(self, main, *modules):
        for source in main, *modules:
            shutil.copy(source, self.folder)
        self.run("agda", "-c", main.name)
        return [*self.prefix, f"./{main.stem}"]


@contextlib.contextmanager
def toolchain(version):
    root = version == "9.6" and debian_root("ghc", "trixie", "ghc", "agda-bin",
                                            "libghc-ieee754-dev")
    require("chroot" if root else "agda")
    with tempfile.TemporaryDirectory(dir=root / "tmp" if root else None) as folder:
        yield Toolchain(Path(folder), [] if not root else [
            "chroot", root, "env", "LC_ALL=C.UTF-8",
            f"LD_LIBRARY_PATH={next(root.glob('usr/lib/ghc/lib/x86_64*')).relative_to(root)}"
            .replace("=", "=/"), "env", "-C", f"/tmp/{Path(folder).name}"])
