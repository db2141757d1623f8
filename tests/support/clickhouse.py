"""Debian's ClickHouse server, run from a folder on loopback."""
import contextlib
import http.client
import socket
import subprocess
import tempfile
from pathlib import Path

from support.programs import CACHE, require, run
from support.recording import wait_until

SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"


def server_program():
    """Unpacked and not installed, since the package starts a system service and enables it."""
    version = run(require("dpkg-query"), "--show", "--showformat=${Version}", "clickhouse-common")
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

    def start(self):
        self.process = subprocess.Popen(
            [server_program(), f"--config-file={self.folder}/config.xml"], cwd=self.folder,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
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


@contextlib.contextmanager
def cluster(folder, size):
    """Running servers, which are the shards of the cluster `kiri`."""
    servers = [Server(folder / f"server{index}") for index in range(size)]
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
