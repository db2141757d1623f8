"""Runs make as a user would, and not as a part of the make that runs the tests."""
import os

from support.programs import run


def make(folder, *arguments):
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS", "KIRI_BUILD")}
    return run("make", "--silent", "--no-print-directory", f"--jobs={os.cpu_count()}", *arguments,
               cwd=folder, env=environment, timeout=1200).stdout
