"""Debian's nginx and PostgreSQL, busy on loopback, recorded by their master's pid."""
import os
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kiri_servers import free_port, postgresql_server, unpacked
from support.programs import run
from support.recording import SAMPLED, record, recording, running, share, wait_until
from support.traces import SECOND, by_name, folded, profile

pytestmark = pytest.mark.full

ENDLESS_QUERY = "select count(md5(n::text)) from (select generate_series(1, 1e12) n) numbers"
NGINX_SETTINGS = """
worker_processes 2;
pid {0}/nginx.pid;
error_log {0}/log;
events {{}}
http {{
    access_log off;
    client_body_temp_path {0}/1; proxy_temp_path {0}/2; fastcgi_temp_path {0}/3;
    uwsgi_temp_path {0}/4; scgi_temp_path {0}/5;
    gzip on; gzip_comp_level 9;
    server {{ listen 127.0.0.1:{1}; root {0}; }}
}}
"""


def cpu_seconds(pids):
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / SECOND


def children(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Nginx:
    def __init__(self, folder):
        self.port, self.pid_file = free_port(), folder / "nginx.pid"
        self.command = [folder / "usr/sbin/nginx", "-e", folder / "log", "-c", folder / "settings"]
        (folder / "settings").write_text(NGINX_SETTINGS.format(folder, self.port))
        (folder / "index.html").write_text(os.urandom(1 << 19).hex())

    def master(self):
        wait_until(lambda: self.pid_file.exists() and self.pid_file.read_text())
        pid = int(self.pid_file.read_text())
        wait_until(lambda: len(children(pid)) == 2)
        return pid

    def fetch(self, _=None):
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}/",
                                         headers={"Accept-Encoding": "gzip"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read()


@pytest.fixture
def nginx():
    with unpacked("nginx") as folder:
        server = Nginx(folder)
        yield server
        if server.pid_file.exists():
            os.kill(int(server.pid_file.read_text()), signal.SIGTERM)
            wait_until(lambda: not server.pid_file.exists())


def test_the_master_of_nginx_stands_for_its_workers(nginx, tmp_path):
    log = run(SAMPLED, "--", *nginx.command, cwd=tmp_path).stderr
    master = nginx.master()
    assert f"attach with: kiri-sampled --pid {master}\n" in log

    with recording(tmp_path / "t", "--pid", master) as daemon, ThreadPoolExecutor(2) as pool:
        before = cpu_seconds(children(master))
        list(pool.map(nginx.fetch, range(16)))
        used = cpu_seconds(children(master)) - before
        daemon.terminate()
        assert daemon.wait(30) == 0
    assert profile(tmp_path / "t")["summary"]["recorded"]["time"] / SECOND == \
        pytest.approx(used, rel=0.15)
    assert share(folded(tmp_path / "t"), "main", "ngx_process_events_and_timers", "deflate") > 80


def test_nginx_is_recorded_after_it_daemonises(nginx, tmp_path):
    with recording(tmp_path / "t", "-d", "3s", "--", *nginx.command) as daemon:
        nginx.master()
        while daemon.poll() is None:
            nginx.fetch()
        assert daemon.returncode == 0
    assert profile(tmp_path / "t")["summary"]["duration"] >= 3 * SECOND
    assert share(folded(tmp_path / "t"), "main", "deflate") > 70


@pytest.fixture
def postgres():
    """The postmaster's pid, once a backend is busy."""
    with postgresql_server() as server, \
            running(*server.client("psql"), "-Atc", "select 1", "-c", ENDLESS_QUERY,
                    stdout=subprocess.PIPE) as client:
        assert client.stdout.readline() == b"1\n"
        yield server.pid


def test_the_postmaster_stands_for_a_backend_that_was_busy_already(postgres, tmp_path):
    whole = record(tmp_path, "--pid", postgres, "-d", "1s", name="whole")
    assert share(folded(whole), "PostmasterMain", "PostgresMain", "PortalRun") > 90
    alone = record(tmp_path, "--pid", postgres, "-d", "0.3s", "--no-children")
    assert "PortalRun" not in by_name(profile(alone))
