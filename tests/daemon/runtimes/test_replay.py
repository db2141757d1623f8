"""Each runtime's capture and walk, from copied memory alone: as it was, and then damaged."""
from collections import Counter
from pathlib import Path

import pytest

from support.fuzzing import SECONDS
from support.programs import BUILD, require, run
from support.recording import CASES, build, share
from support.python import PROGRAMS as PYTHON_PROGRAMS, VERSIONS, python_program
from support.runtimes import build_go, erl_command, java_programs, node_program

PROGRAMS = Path(__file__).parent / "programs"
TOOL = Path("tests/daemon/runtimes/replay_tool")
SAMPLES, ROUNDS = 60, 10 * SECONDS


def replay(folder, milliseconds, *command):
    """The stacks, which must be the same when they are replayed."""
    tool = next(path for path in (BUILD / "sanitized" / TOOL, BUILD / TOOL) if path.exists())
    lines = {"pid": [], "live": [], "replayed": [], "damaged": []}
    for line in run(tool, milliseconds, SAMPLES, ROUNDS, *command, cwd=folder,
                    timeout=300 + 10 * SECONDS).stdout.splitlines():
        kind, rest = line.split(" ", 1)
        lines[kind].append(rest)
    Path(f"/tmp/perf-{lines['pid'][0]}.map").unlink(missing_ok=True)

    assert lines["replayed"] == lines["live"]
    walks, whole = map(int, lines["damaged"][0].split())
    assert walks > whole > 0
    stacks = Counter(lines["replayed"])
    assert share(stacks, "[truncated]") < 10
    return stacks


def test_perf_map(tmp_path):
    assert share(replay(tmp_path, 50, build("jit_map.c", tmp_path)), "main", "drive", "jit_a") > 80


@pytest.mark.full
@pytest.mark.parametrize("release", ["25", "29-stripped"])
def test_beam(tmp_path, release):
    run(require("erlc"), PROGRAMS / "jobs.erl", cwd=tmp_path)
    stacks = replay(tmp_path, 700, *erl_command(release, tmp_path), "+sbwt", "none", "-noshell",
                    "-s", "jobs", "mix")
    assert share(stacks, "mix/0", "hashing/0") > 10
    assert share(stacks, "start_em/1", "mix/0") > 70


@pytest.mark.full
def test_ghc(tmp_path):
    run(require("ghc"), "-O", "-outputdir", tmp_path, "-o", tmp_path / "tally",
        PROGRAMS / "Tally.hs")
    stacks = replay(tmp_path, 20, tmp_path / "tally", "forever")
    assert share(stacks, "tally") > 10


@pytest.mark.full
@pytest.mark.parametrize("source, arguments, frames", [
    (CASES / "stack_switches.go", ["clock"], ["main.main", "main.readClock"]),
    (PROGRAMS / "callbacks.go", ["forever"], ["main.main", "main.visit", "c_relay"]),
], ids=["clock", "callbacks"])
def test_go(tmp_path, source, arguments, frames):
    stacks = replay(tmp_path, 20, build_go(source, tmp_path, "1.26"), *arguments)
    assert share(stacks, *frames) > 50


@pytest.mark.full
@pytest.mark.parametrize("version", VERSIONS)
def test_python(tmp_path, version):
    stacks = replay(tmp_path, 300, python_program(version, tmp_path), "-B",
                    PYTHON_PROGRAMS / "steady.py")
    assert share(stacks, "_start", "<module>", "by_weight", "Cart.total", "spin") > 80


@pytest.mark.full
@pytest.mark.parametrize("release", ["26", pytest.param("20", marks=pytest.mark.matrix)])
def test_v8(tmp_path, release):
    stacks = replay(tmp_path, 700, node_program(release), PROGRAMS / "shares.js", 1000, "plain")
    assert share(stacks, "_start", "round", "spin") > 80


@pytest.mark.full
@pytest.mark.parametrize("release", ["17", pytest.param("25", marks=pytest.mark.matrix)])
def test_jvm(tmp_path, release):
    run(require("javac"), "-d", tmp_path, PROGRAMS / "Hot.java")
    stacks = replay(tmp_path, 700, java_programs(release) / "java", "Hot", "forever")
    assert share(stacks, "main", "outer") > 80
