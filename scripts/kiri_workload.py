"""kiri-bench as a subject for the profiler: what scripts/demo and bench/profile share."""
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from kiri_scripts import HERE, Failure, cache_folder, program

EDITIONS = ("small", "core", "full")
CORPORA = ("short", "long")


def run(*command: str | Path) -> str:
    """The standard output of a command that must succeed, and that explains its own failure."""
    result = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    if result.returncode:
        raise Failure(f"`{shlex.join(map(str, command))}` failed")
    return result.stdout


def shortened(path: str | Path) -> str:
    """For display: a path within the current folder is given from there."""
    return str(path).removeprefix(f"{Path.cwd()}/")


def benchmark_command(dictionary: str, corpus: str) -> list[str]:
    """Fetches what is missing. Files are named by path, as sudo changes the environment."""
    if dictionary in EDITIONS:
        run(HERE / "fetch-dictionary", dictionary)
        dictionary = str(cache_folder() / f"{dictionary}.kiri")
    if corpus in CORPORA:
        corpus = str(cache_folder() / f"{corpus}.json")
        if not Path(corpus).exists():
            run(HERE / "gen-corpus")
    return [program("kiri-bench"), "--dict", dictionary, "--corpus", corpus]


def sampler_command(trace: Path) -> list[str]:
    sudo = ["sudo"] if os.geteuid() and shutil.which("sudo") else []
    return [*sudo, program("kiri-sampled"), "--output", str(trace)]
