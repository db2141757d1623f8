"""ClickHouse, run from a folder on loopback: Debian's server, or the newer engine of chdb."""
import contextlib
import http.client
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.programs import CACHE, npm_package, require, run
from support.recording import wait_until

SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"


def server_program():
    """Unpacked and not installed, since the package starts a system service and enables it."""
    version = run(require("dpkg-query"), "--show", "--showformat=${Version}", "clickhouse-common",
                  status=None)
    if not version.stdout:
        pytest.skip("only Debian 12 has a ClickHouse server")
    root = CACHE / f"clickhouse-server-{version.stdout}"
    if not root.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            run("apt-get", "download", f"clickhouse-server={version.stdout}", cwd=scratch)
            run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), "root", cwd=scratch)
            Path(scratch, "root").rename(root)
    return root / "usr/sbin/clickhouse-server"


class Server:
    def __init__(self, folder):
        self.folder, self.process = folder, None
        # Bound and never listening, these keep the ports from others while the server is down.
        self.reservations = [socket.socket(), socket.socket()]
        for reservation in self.reservations:
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind(("127.0.0.1", 0))
        self.http_port, self.tcp_port = (each.getsockname()[1] for each in self.reservations)

    def url(self, database):
        return f"http://127.0.0.1:{self.http_port}/{database}"

    def configure(self, shards):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "config.xml").write_text(
            Path(__file__).with_suffix(".xml").read_text().format(
                folder=self.folder, http_port=self.http_port, tcp_port=self.tcp_port,
                shards="".join(SHARD.format(shard.tcp_port) for shard in shards)))

    def command(self):
        return [server_program(), f"--config-file={self.folder}/config.xml"]

    def start(self):
        self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        with contextlib.suppress(ConnectionError):
            return self.sql("SELECT 1") == "1"

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def sql(self, query):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.http_port)) as link:
            link.request("POST", "/", query)
            reply = link.getresponse()
            text = reply.read().decode()
        assert reply.status == 200, text
        return text.strip()


class EmbeddedServer(Server):
    """ClickHouse 26.7."""

    def command(self):
        library = next(npm_package("chdb@3.4.0").glob("@chdb/*/libchdb.so"))
        return [sys.executable, Path(__file__).with_name("embedded_clickhouse.py"), library,
                self.folder / "data", str(self.http_port)]


@contextlib.contextmanager
def cluster(folder, size, kind=Server):
    """Running servers, which are the shards of the cluster `kiri`."""
    servers = [kind(folder / f"server{index}") for index in range(size)]
    try:
        for server in servers:
            server.configure(servers)
            server.start()
        yield servers
    finally:
        for server in servers:
            server.kill()
            for reservation in server.reservations:
                reservation.close()
