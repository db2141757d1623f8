"""Counting maps little, and gives it all back."""
import re
from pathlib import Path

import pytest

from support.counting import Counts, arenas, ask, build_program, counting, finish, mappings, ready
from support.programs import require


@pytest.fixture(scope="module")
def locking(tmp_path_factory):
    return build_program("locking.c", tmp_path_factory.mktemp("locking"))


def copied_code(pid):
    """KiB of files' code that the process has private copies of."""
    areas = re.findall(r"^\S+ r-xp \S+ \S+ [1-9].*?^Anonymous: +(\d+)",
                       Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S)
    return sum(map(int, areas))


@pytest.mark.parametrize("first_lock, flags", [
    ("late", "--callers"), ("early", "--callers --calls=*"),
    pytest.param("late", "--calls=*", marks=pytest.mark.full),
    pytest.param("late", "--callers --calls=*", marks=pytest.mark.full)])
def test_an_unprivileged_target_can_lock_its_memory(tmp_path, locking, first_lock, flags):
    with ready(locking, first_lock) as process:
        before = mappings(process.pid)
        with counting(tmp_path / "t", process, *flags.split()):
            assert ask(process) == "locked"
            assert copied_code(process.pid) > 0
        assert copied_code(process.pid) == 0
        assert mappings(process.pid) == before
        assert ask(process) == "locked"
    assert Counts(tmp_path / "t").calls["lock_and_grow"] == 1


@pytest.mark.full
def test_node_gets_its_pages_back(tmp_path):
    script = ("console.log('ready'); process.stdin.on('data', () => "
              "console.log(JSON.stringify([...Array(1000).keys()]).length))")
    with ready(require("node"), "-e", script) as process:
        assert ask(process) == "3891"
        before = copied_code(process.pid)
        with counting(tmp_path / "t", process, "--calls=*"):
            assert ask(process) == "3891"
            assert copied_code(process.pid) > before + 4096
        assert copied_code(process.pid) == before and not arenas(process.pid)
        assert ask(process) == "3891"
        finish(process)
