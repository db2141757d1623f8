"""Debian's servers, run on loopback as the user nobody, for the benchmarks and tests to record."""
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from kiri_scripts import Failure, cache_folder
from kiri_workload import run

NOBODY = 65534
AS_NOBODY: dict[str, Any] = {"user": NOBODY, "group": NOBODY, "extra_groups": []}


@contextlib.contextmanager
def unpacked(*packages: str) -> Iterator[Path]:
    """A folder of the user nobody. Installing the packages would start a service."""
    with tempfile.TemporaryDirectory() as folder:
        for package in packages:
            kept = cache_folder() / "packages" / package
            if not any(kept.glob("*.deb")):
                run("env", "--chdir", folder, "apt-get", "-qq", "download", package)
                kept.mkdir(parents=True, exist_ok=True)
                shutil.move(next(Path(folder).glob("*.deb")), kept)
            run("dpkg-deb", "--extract", next(kept.glob("*.deb")), folder)
        os.chown(folder, NOBODY, NOBODY)
        yield Path(folder)


@contextlib.contextmanager
def unpacked_postgresql() -> Iterator[tuple[Path, Path]]:
    """Such a folder, and that of the programs in it."""
    version = re.findall(r"postgresql-(\d+)", run("apt-cache", "depends", "postgresql"))[0]
    with unpacked(f"postgresql-{version}", f"postgresql-client-{version}") as folder:
        yield folder, folder / f"usr/lib/postgresql/{version}/bin"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Postgresql(NamedTuple):
    pid: int
    tools: Path
    address: list[str]

    def client(self, name: str) -> list[str]:
        """The start of a command such as psql or pgbench."""
        return [str(self.tools / name), *self.address, "-U", "postgres"]


@contextlib.contextmanager
def postgresql_server(*settings: str) -> Iterator[Postgresql]:
    """An empty database that accepts connections. A setting is NAME=VALUE."""
    address = ["-h", "127.0.0.1", "-p", str(free_port())]
    with unpacked_postgresql() as (folder, tools):
        subprocess.run([tools / "initdb", "--no-sync", "--no-locale", "--auth=trust", "-U",
                        "postgres", "data"], check=True, stdout=subprocess.DEVNULL, cwd=folder,
                       **AS_NOBODY)
        command = [str(tools / "postgres"), "-D", "data", *address, "-k", "", "--jit=off",
                   "--log_min_messages=fatal", *(f"--{setting}" for setting in settings)]
        with subprocess.Popen(command, cwd=folder, **AS_NOBODY) as process:
            server = Postgresql(process.pid, tools, address)
            try:
                while subprocess.run([*server.client("pg_isready"), "--quiet"]).returncode:
                    if process.poll() is not None:
                        raise Failure("PostgreSQL did not start")
                    time.sleep(0.05)
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)
