"""JITs that list their functions in /tmp/perf-PID.map."""
from pathlib import Path

import pytest

from support.programs import conda_environment, require, run
from support.recording import SAMPLED, build, record, share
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


def check_hot_function(folder, command, source):
    trace = folder / "kiri.trace"
    pid = int(run(SAMPLED, "--output", trace, "--", *command, PROGRAMS / source, cwd=folder).stdout)
    Path(f"/tmp/perf-{pid}.map").unlink()

    stacks = folded(trace)
    print(share(stacks, "hot"), share(stacks, "_start", "outer", "middle", "hot"),
          share(stacks, "[truncated]"))
    assert share(stacks, "_start", "outer", "middle", "hot") > 0.8 * share(stacks, "hot") > 40
    assert share(stacks, "[truncated]") < 3
    assert [function["module"] for function in profile(trace)["functions"]
            if function["name"] == "hot"] == [source]


@pytest.mark.full
def test_node(tmp_path):
    check_hot_function(tmp_path, [require("node"), "--perf-basic-prof", "--no-turbo-inlining",
                                  "--interpreted-frames-native-stack"], "hot.js")


@pytest.mark.full
def test_python(tmp_path):
    python = conda_environment("python-3.12", "python=3.12") / "bin" / "python"
    check_hot_function(tmp_path, [python, "-X", "perf"], "hot.py")
