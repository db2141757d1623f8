"""JITs that list their functions in /tmp/perf-PID.map."""
import os
import signal
from pathlib import Path

import pytest

from support.programs import require, run
from support.recording import build, record, recording, running, share, wait_until
from support.runtimes import java_programs, node_program
from support.traces import analyze, folded, profile

PROGRAMS = Path(__file__).parent / "programs"
PRIVATE_TMP = ["unshare", "--pid", "--fork", "--mount", "sh", "-c",
               'cd "${0%/*}" && mount -t tmpfs none /tmp && exec "./${0##*/}" "$@"']


@pytest.fixture(scope="module")
def tiny_jit(tmp_path_factory):
    return build(PROGRAMS / "tiny_jit.c", tmp_path_factory.mktemp("jit"))


@pytest.mark.parametrize("prefix", [[], PRIVATE_TMP], ids=["here", "in namespaces"])
def test_later_entry_wins_from_its_time_on(tmp_path, tiny_jit, prefix):
    stacks = folded(record(tmp_path, "--", *prefix, tiny_jit, 0))
    assert share(stacks, "early") == share(stacks, "_start", "main", "first version", "early") > 30
    assert share(stacks, "late") == share(stacks, "_start", "main", "second version", "late") > 30


def test_map_of_another_user_is_not_read(tmp_path, tiny_jit):
    trace = record(tmp_path, "--", tiny_jit, 65534)
    report = analyze(trace)
    assert "user 65534 owns it" in report.stdout + report.stderr
    stacks = folded(trace)
    assert not any("version" in stack for stack in stacks)
    assert share(stacks, "_start", "main", "late") > 30


def record_leaving_no_map(folder, *command, options=()):
    trace = record(folder, *options, "--", "sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *command)
    Path(f"/tmp/perf-{int((folder / 'pid').read_text())}.map").unlink()
    return trace


@pytest.fixture(scope="module")
def jit_map(tmp_path_factory):
    return build("jit_map.c", tmp_path_factory.mktemp("jit"))


def assert_jit_shares(stacks):
    assert share(stacks, "_start", "drive", "jit_a") == pytest.approx(75, abs=4)
    assert share(stacks, "_start", "drive", "jit_b") == pytest.approx(25, abs=4)


@pytest.mark.parametrize("mode", [pytest.param("fork", marks=pytest.mark.full), "late"])
def test_map_of_the_parent_or_written_last(tmp_path, jit_map, mode):
    assert_jit_shares(folded(record_leaving_no_map(tmp_path, jit_map, mode)))


@pytest.mark.full
def test_child_that_was_forked_before_the_recording(tmp_path, jit_map):
    with running(jit_map, "fork") as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        wait_until(children.read_text)
        child = int(children.read_text())
        os.kill(child, signal.SIGSTOP)
        with recording(tmp_path / "kiri.trace", "--pid", child) as daemon:
            os.kill(child, signal.SIGCONT)
            daemon.communicate(timeout=120)
    Path(f"/tmp/perf-{parent.pid}.map").unlink()
    assert_jit_shares(folded(tmp_path / "kiri.trace"))


@pytest.mark.full
def test_samples_that_wait_for_a_map_stay_in_their_own_files(tmp_path, jit_map):
    """No map ever comes for the first files, and none of their time may go missing."""
    record_leaving_no_map(tmp_path, jit_map, "late", options=["--rotate", "1s"])
    files = sorted(path for path in tmp_path.glob("**/*.trace") if path.is_file())
    assert len(files) > 1
    assert share(folded(files[0]), "drive", "[anonymous]") > 80
    assert sum(folded(*files).values()) == pytest.approx(2000, rel=0.1)


@pytest.mark.full
def test_a_release_of_node_that_is_not_read_has_its_map(tmp_path):
    trace = record_leaving_no_map(tmp_path, node_program("18"), "--perf-basic-prof",
                                  "--no-turbo-inlining", "--interpreted-frames-native-stack",
                                  PROGRAMS / "hot.js")
    stacks = folded(trace)
    assert share(stacks, "_start", "outer", "middle", "hot") > 0.8 * share(stacks, "hot") > 40
    assert share(stacks, "[truncated]") < 3
    report = profile(trace)
    assert [each["module"] for each in report["functions"] if each["name"] == "hot"] == ["hot.js"]
    assert len([text for text in report["summary"]["warnings"] if "has V8 10.2" in text]) == 1


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-Xint"], ["-XX:CompileOnly=Hot::hot"]],
                         ids=["compiled", "interpreted", "mixed"])
@pytest.mark.parametrize("release", ["17", pytest.param("25", marks=pytest.mark.matrix)])
def test_java_with_frame_pointers(tmp_path, release, flags):
    java = java_programs(release) / "java"
    run(require("javac"), "-d", tmp_path, PROGRAMS / "Hot.java")
    stacks = folded(record_leaving_no_map(
        tmp_path, java, "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit", "-XX:-Inline", *flags, "Hot"))
    assert share(stacks, "[truncated]") < 1
    assert share(stacks, "start_thread", "JavaMain") > 70
    assert share(stacks, "[anonymous]") < 1
