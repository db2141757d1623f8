import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.installation import make
from support.programs import BUILD, ROOT


@pytest.fixture(scope="package")
def make_here():
    """Makes a target from what is built already. What root adds to the build stays the user's."""
    def make_target(*arguments):
        try:
            return make(ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments)
        finally:
            owner = BUILD.stat()
            for path in BUILD.rglob("*"):
                os.lchown(path, owner.st_uid, owner.st_gid)
    return make_target


@pytest.fixture(scope="package")
def prefix(make_here):
    """An installation that any user can read."""
    folder = Path(tempfile.mkdtemp(prefix="kiri-prefix-"))
    folder.chmod(0o755)
    try:
        make_here("install", f"PREFIX={folder}")
        yield folder
    finally:
        shutil.rmtree(folder)
