"""Programs that the benchmarks and tests compare with or record, from conda-forge."""
from pathlib import Path

from kiri_scripts import cache_folder
from kiri_workload import run

SUDACHI = ("sudachi", "sudachipy=0.6.10", "sudachidict-core=20260116")


def conda_environment(name: str, *packages: str) -> Path:
    """The prefix of a cached environment, which micromamba creates on first use."""
    prefix = cache_folder() / "envs" / name
    if not (prefix / "conda-meta" / "history").exists():
        run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels",
            "--channel", "conda-forge", *packages)
    return prefix


def sudachi_python() -> Path:
    return conda_environment(*SUDACHI) / "bin" / "python"
