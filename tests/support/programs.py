"""Finds and runs the programs under test, and the outside tools that they are checked against."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KIRI_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
CACHE = Path(os.environ.get("KIRI_CACHE", Path.home() / ".cache" / "kiri"))


def run(*command, status=0, timeout=120, text=True, **options):
    """Runs a command to its end. Its exit status must be `status`, unless that is None."""
    if text:
        options.setdefault("errors", "surrogateescape")
    result = subprocess.run([str(word) for word in command], capture_output=True, text=text,
                            timeout=timeout, **options)
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def require(program):
    """The path of an outside program; skips the test where it is missing."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def conda_environment(name, *packages):
    """The prefix of a cached conda-forge environment, which is created on first use."""
    prefix = CACHE / "envs" / name
    if not (prefix / "conda-meta" / "history").exists():
        run(require("micromamba"), "create", "--yes", "--quiet", "--prefix", prefix,
            "--channel", "conda-forge", *packages, timeout=900)
    return prefix
