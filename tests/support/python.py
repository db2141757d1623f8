"""The builds of CPython that are tested."""
from pathlib import Path

import pytest

from support.programs import ROOT, conda_environment, require, run
from support.recording import build

PROGRAMS = ROOT / "tests" / "daemon" / "runtimes" / "programs" / "python"
DEBIAN = "/usr/bin/python3"

# Debian's are stripped, and conda-forge's are not.
VERSIONS = ["debian", pytest.param("3.15", marks=pytest.mark.full)] + [
    pytest.param(version, marks=pytest.mark.matrix)
    for version in ("3.10", "3.12", "3.13", "3.14", "debian-library", "3.10-stripped",
                    "3.12-stripped", "3.13-stripped", "3.14-library", "3.15-stripped")]


def python_program(version, folder):
    """The executable of "debian" or "3.N", to which "-library" or "-stripped" may be added."""
    release, _, form = version.partition("-")
    python = (Path(DEBIAN) if release == "debian"
              else conda_environment(f"python-{release}", f"python={release}") / "bin" / "python")
    if not form:
        return python

    # A virtual environment's file leads the copy to its standard library.
    (folder / "bin").mkdir()
    (folder / "pyvenv.cfg").write_text(f"home = {python.parent}\n")
    if form == "stripped":
        (folder / "lib").symlink_to(python.parent.parent / "lib")
        run(require("strip"), "-o", folder / "bin" / "python", python)
        return folder / "bin" / "python"
    libraries, number = run(python, "-c", "from sysconfig import get_config_vars as variables;"
                            "print(*variables('LIBDIR', 'VERSION'))").stdout.split()
    return build(PROGRAMS / "embedder.c", folder / "bin", f"{libraries}/libpython{number}.so",
                 f"-Wl,-rpath,{libraries}", name="embedder")
