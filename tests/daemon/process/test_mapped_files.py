"""Code keeps its names wherever a process moves it to, and whatever root the process takes."""
import shutil
import subprocess
from pathlib import Path

import pytest

from support.naming import build_id_path, split_off_debug_file
from support.programs import require
from support.recording import build, record, recording, running, share
from support.traces import folded, profile

pytestmark = pytest.mark.slow
PROGRAMS = Path(__file__).with_name("programs")
BUSY_SCRIPT = ("for (let end = process.cpuUsage().user + 1e6; process.cpuUsage().user < end;) "
               "JSON.parse(JSON.stringify(process.versions))")


def launch(folder, *command):
    return record(folder, "--", *command)


def attach(folder, *command):
    trace = folder / "kiri.trace"
    with running(*command, "wait", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        with recording(trace, "--pid", process.pid) as daemon:
            process.communicate(b"\n", timeout=60)
            assert daemon.wait(60) == 0
    return trace


def build_mover(folder, *flags):
    library = build(PROGRAMS / "move_text.c", folder, "-D_GNU_SOURCE", "-shared", "-fPIC",
                    name="libmove.so")
    return build(PROGRAMS / "mover.c", folder, library, *flags)


def test_a_part_of_the_text_is_moved(tmp_path):
    stacks = folded(launch(tmp_path, build("moved_text.c", tmp_path, "-O1")))
    assert share(stacks, "_start", "main", "middle", "major") == pytest.approx(75, abs=4)
    assert share(stacks, "_start", "main", "middle", "minor") == pytest.approx(25, abs=4)


@pytest.mark.parametrize("start, how, flags", [
    (launch, "anonymous", ""), (launch, "writable", ""), (launch, "memfd", ""),
    (launch, "fork", ""), (attach, "anonymous", ""), (attach, "memfd", "-no-pie")])
def test_all_of_the_text_is_moved(start, how, flags, tmp_path):
    stacks = folded(start(tmp_path, build_mover(tmp_path, *flags.split()), how))
    assert share(stacks, "_start", "main", "major") == pytest.approx(75, abs=5)
    assert share(stacks, "_start", "main", "minor") == pytest.approx(25, abs=5)


def test_other_code_in_the_place_of_a_function_does_not_take_its_name(tmp_path):
    stacks = folded(launch(tmp_path, build_mover(tmp_path), "other"))
    assert share(stacks, "unused") == 0
    assert share(stacks, "[anonymous]") > 90


@pytest.mark.full
def test_node_on_large_pages(tmp_path):
    node = require("node")

    def unnamed(setting):
        trace = launch(tmp_path, node, f"--use-largepages={setting}", "-e", BUSY_SCRIPT)
        assert sum(count for stack, count in folded(trace).items() if "JsonParser" in stack) > 100
        summary = profile(trace)["summary"]
        return 100 * summary["unnamed"]["samples"] / summary["recorded"]["samples"]

    assert unnamed("on") < unnamed("off") + 5


@pytest.mark.parametrize("start", [launch, attach])
def test_a_debug_file_is_found_after_chroot(start, tmp_path):
    program = build(PROGRAMS / "jailed.c", tmp_path, "-g")
    split_off_debug_file(program)
    (tmp_path / "jail").mkdir()
    assert share(folded(start(tmp_path, program, tmp_path / "jail")), "main", "work") > 90


@pytest.mark.parametrize("start", [launch, attach])
@pytest.mark.parametrize("place", ["beside", "by build id"])
def test_a_debug_file_is_found_inside_a_chroot(start, place, tmp_path):
    jail = tmp_path / "jail"
    (jail / "bin").mkdir(parents=True)
    program = build(PROGRAMS / "jailed.c", jail / "bin", "-g", "-static")
    debug = split_off_debug_file(program)
    if place == "by build id":
        (jail / build_id_path(program)).parent.mkdir(parents=True)
        shutil.move(debug, jail / build_id_path(program))
    trace = start(tmp_path, require("chroot"), jail, "/bin/jailed", "/")
    assert share(folded(trace), "main", "work") > 90
