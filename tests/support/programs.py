"""Finds and runs the programs under test, and the outside tools that they are checked against."""
import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

import kiri_peers
from kiri_scripts import cache_folder

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KIRI_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
CACHE = cache_folder()
IS_X86 = platform.machine() == "x86_64"
X86_ONLY = pytest.mark.skipif(not IS_X86, reason="it needs x86-64 code")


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
    require("micromamba")
    return kiri_peers.conda_environment(name, *packages)


def npm_package(release):
    """The folder of modules that a cached installation of it has."""
    prefix = CACHE / release
    if not (prefix / "package-lock.json").exists():
        run(require("npm"), "install", "--prefix", prefix, "--ignore-scripts", "--no-audit",
            "--no-fund", release, timeout=600)
    return prefix / "node_modules"


def sudachi_environment():
    return conda_environment(*kiri_peers.SUDACHI)
