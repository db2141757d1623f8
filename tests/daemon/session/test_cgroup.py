"""--cgroup follows what is in a cgroup of the test's own making, and nothing else."""
import os
import time
from pathlib import Path

import pytest

from support.programs import run
from support.recording import recording, running, share
from support.traces import folded, profile


@pytest.fixture
def cgroup():
    roots = [root for root in (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified"))
             if (root / "cgroup.controllers").exists()] or pytest.skip("no cgroup v2")
    folder = roots[0] / f"kiri-test-{os.getpid()}"
    (folder / "inner").mkdir(parents=True)
    yield folder
    if folder.exists():
        remove(folder)


def remove(folder):
    (folder / "inner").rmdir()
    folder.rmdir()


def within(folder, *command):
    return ("sh", "-c", f'echo $$ > {folder}/cgroup.procs; exec "$@"', "sh", *command)


def test_members_old_and_new(case, cgroup, tmp_path):
    with running(case("threads")), running(*within(cgroup, case("shares"), 100)):
        time.sleep(0.1)
        with recording(tmp_path / "t", "--cgroup", cgroup, "-F", 999) as daemon:
            run(*within(cgroup / "inner", case("churn"), "execs", 20))
            daemon.terminate()
            assert daemon.wait(30) == 0
    stacks = folded(tmp_path / "t")
    assert share(stacks, "main", "large") > 5 and share(stacks, "main", "briefly") > 10
    assert share(stacks, "early") == 0
    assert profile(tmp_path / "t")["summary"]["processes"] >= 21


def test_a_process_that_joins_and_a_cgroup_that_goes(case, cgroup, tmp_path):
    with running(case("shares"), 100) as target, \
            recording(tmp_path / "t", "--cgroup", f"/{cgroup.name}") as daemon:
        (cgroup / "cgroup.procs").write_text(str(target.pid))
        time.sleep(1.5)
        target.kill()
        target.wait()
        remove(cgroup)
        assert daemon.wait(30) == 0
    assert profile(tmp_path / "t")["summary"]["frequency"] == 49
    assert share(folded(tmp_path / "t"), "main") > 90
