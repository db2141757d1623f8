"""From three daemons to one report, with the server away for part of the time."""
import contextlib
import os
import signal

import pytest

from support.fleet import queried
from support.programs import BIN
from support.recording import SAMPLED, build, running, wait_until
from support.traces import folded, profile

HOSTS = ["north", "east", "west"]


def recorded_time(*arguments):
    return profile(*arguments)["summary"]["selected"]["time"]


@pytest.mark.full
def test_totals_are_exactly_those_of_the_files(server, url, tmp_path):
    shares = build("shares.c", tmp_path)
    folders = [tmp_path / host for host in HOSTS]

    def all_have_logged(words):
        return all(words in (tmp_path / f"{host}.log").read_text() for host in HOSTS)

    with contextlib.ExitStack() as stack:
        daemons = []
        for host in HOSTS:
            target = stack.enter_context(running("nice", shares, 10000))
            daemons.append(stack.enter_context(running(
                "unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', host, SAMPLED,
                "--output", tmp_path / host, "--rotate", "2s", "--pid", target.pid,
                "--on-rotate", BIN / "kiri-fleet-load", env={**os.environ, "KIRI_CLICKHOUSE": url},
                stderr=stack.enter_context(open(tmp_path / f"{host}.log", "w")))))

        wait_until(lambda: all_have_logged(": delivered"), timeout=120)
        server.kill()
        try:
            wait_until(lambda: all_have_logged("cannot deliver"), timeout=120)
        finally:
            server.start()
        for daemon in daemons:
            daemon.send_signal(signal.SIGTERM)
        assert [daemon.wait(timeout=60) for daemon in daemons] == [0, 0, 0]

    assert not list(tmp_path.glob("*/*.undelivered"))
    assert sum(queried(url, "--unit", "ns").values()) == recorded_time(*folders) > 0
    for host, folder in zip(HOSTS, folders):
        times = queried(url, "--host", host, "--unit", "ns")
        assert sum(times.values()) == recorded_time(folder)
        assert times.keys() >= folded(folder).keys()
        assert sum(time for stack, time in times.items() if "large" in stack.split(";")) == \
            recorded_time(folder, "--focus", "large")
