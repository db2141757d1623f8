"""Debian's servers, run from a folder."""
import contextlib
import os
import re
import signal
import socket
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.programs import CACHE, require, run
from support.recording import running, wait_until

AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@contextlib.contextmanager
def unpacked(*packages):
    """A folder of the user nobody. Installing the packages would start a service."""
    with tempfile.TemporaryDirectory() as folder:
        for package in packages:
            kept = CACHE / "packages" / package
            if not any(kept.glob("*.deb")):
                run(require("apt-get"), "-qq", "download", package, cwd=folder, timeout=600)
                kept.mkdir(parents=True, exist_ok=True)
                run("mv", *Path(folder).glob("*.deb"), kept)
            run("dpkg-deb", "--extract", next(kept.glob("*.deb")), folder)
        os.chown(folder, 65534, 65534)
        yield Path(folder)


@contextlib.contextmanager
def unpacked_postgresql():
    """Such a folder, and that of the programs in it."""
    depends = run(require("apt-cache"), "depends", "postgresql").stdout
    version = re.search(r"postgresql-(\d+)", depends)[1]
    with unpacked(f"postgresql-{version}", f"postgresql-client-{version}") as folder:
        yield folder, folder / f"usr/lib/postgresql/{version}/bin"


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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgresql(NamedTuple):
    pid: int
    tools: Path
    address: list

    def client(self, name):
        """The start of a command such as psql or pgbench."""
        return [self.tools / name, *self.address, "-U", "postgres"]


@contextlib.contextmanager
def postgresql_server(*settings):
    """An empty database that accepts connections on loopback. A setting is NAME=VALUE."""
    address = ["-h", "127.0.0.1", "-p", str(free_port())]
    with unpacked_postgresql() as (folder, tools):
        as_owner = {"cwd": folder, **AS_NOBODY}
        run(tools / "initdb", "--no-sync", "--no-locale", "-U", "postgres", "data", **as_owner)
        with running(tools / "postgres", "-D", "data", *address, "-k", "", "--jit=off",
                     "--log_min_messages=fatal", *(f"--{setting}" for setting in settings),
                     **as_owner) as server:
            try:
                wait_until(lambda: not run(tools / "pg_isready", *address, status=None).returncode)
                yield Postgresql(server.pid, tools, address)
            finally:
                server.send_signal(signal.SIGQUIT)
                server.wait(30)
