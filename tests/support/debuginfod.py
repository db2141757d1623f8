"""Debian's debuginfod. It takes no address to listen on, so it gets a network of its own."""
import contextlib
import os
import socket
import subprocess
import sys

from support.programs import require, run
from support.recording import running, wait_until

URL = "http://127.0.0.1:8002"


def client_environment(url, cache):
    return dict(os.environ, DEBUGINFOD_URLS=url, DEBUGINFOD_CACHE_PATH=str(cache), no_proxy="*")


@contextlib.contextmanager
def debuginfod(folder, build_id):
    """Yields the words that run a command where URL serves the folder, which has that build."""
    script = f"ip link set lo up && exec {require('debuginfod')} -d :memory: -F {folder}"
    with running("unshare", "--net", "sh", "-c", script, stdout=subprocess.DEVNULL,
                 stderr=subprocess.DEVNULL, env=client_environment("", folder)) as server:
        own = os.readlink("/proc/self/ns/net")
        wait_until(lambda: os.readlink(f"/proc/{server.pid}/ns/net") != own)
        enter = ["nsenter", f"--net=/proc/{server.pid}/ns/net"]
        fetch = f"import urllib.request as r; r.urlopen('{URL}/buildid/{build_id}/debuginfo')"
        wait_until(lambda: not run(*enter, sys.executable, "-c", fetch, status=None,
                                   env=client_environment("", folder)).returncode)
        yield enter


@contextlib.contextmanager
def broken_server(fault):
    """The URL of one that is "silent" after it has taken a connection, or "down"."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if fault == "silent":
            listener.listen()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
