"""Java on HotSpot, started with no flag that helps, on programs that time their own parts."""
import re
from pathlib import Path

import pytest

from support.programs import conda_environment, require, run
from support.recording import SAMPLED, build, record, share
from support.runtimes import java_programs
from support.traces import analyze, by_name, folded, profile

pytestmark = pytest.mark.full
PROGRAMS = Path(__file__).parent / "programs" / "java"


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    run(require("javac"), "-d", folder,
        *(source for source in PROGRAMS.glob("*.java") if source.stem != "Virtual"))
    include = "/usr/lib/jvm/default-java/include"
    build(PROGRAMS / "mixture.c", folder, "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux",
          name="mixture.so")
    return folder


@pytest.fixture(params=["17", "25", pytest.param("21", marks=pytest.mark.matrix)])
def java(request, classes):
    return [java_programs(request.param) / "java", "-cp", classes]


def record_mixture(folder, java, *flags, options=()):
    printed = run(SAMPLED, *options, "--", *java, *flags, "shop.Mixture", java[-1] / "mixture.so",
                  400, cwd=folder).stdout
    used = {f"shop.Mixture.{name}": int(time)
            for name, time in re.findall(r"^(\w+) (\d+)$", printed, re.M)}
    return folder / "kiri.trace", used


def assert_whole(stacks):
    assert sum(share(stacks, name) for name in ("[truncated]", "[unknown]", "[anonymous]")) < 1


@pytest.mark.parametrize("flags", [
    [], ["-Xint"], ["-XX:TieredStopAtLevel=1"],
    pytest.param(["-XX:+UseZGC"], marks=pytest.mark.matrix),
    pytest.param(["-XX:+UseG1GC", "-XX:-TieredCompilation"], marks=pytest.mark.matrix),
], ids=lambda flags: " ".join(flags) or "plain")
def test_known_shares(tmp_path, java, flags):
    trace, used = record_mixture(tmp_path, java, *flags)
    stacks = folded(trace)
    ours = {name: share(stacks, "start_thread", "shop.Mixture.main", name) for name in used}
    for name in used:
        assert 100 * ours[name] / sum(ours.values()) == pytest.approx(
            100 * used[name] / sum(used.values()), abs=3), name
    assert_whole(stacks)
    assert share(stacks, "shop.Mixture.looping", "shop.Mixture.middle", "shop.Mixture.hot") > \
        0.8 * ours["shop.Mixture.looping"]
    assert any(re.search(r"callingBack;.*;Java_shop_Mixture_relay;.*Mixture.hot$", stack)
               for stack in stacks)
    assert any(re.search(r"reading;.*;read;.*_\[k]$", stack) for stack in stacks)
    assert share(stacks, "[compilation]") > 0 or flags == ["-Xint"]

    functions = by_name(profile(trace))
    assert (functions["hot"]["module"], functions["hot"]["mine"]) == ("shop.Mixture", True)
    assert not functions["invoke"]["mine"]
    assert re.search(r"Mixture.java:19 +shop.Mixture.hot", analyze("-f", "lines", trace).stdout)


def test_a_frame_that_awaits_deoptimisation(tmp_path, java):
    stacks = folded(record(tmp_path, "--", *java, "-Xbatch", "-XX:CompileCommand=quiet",
                           "-XX:CompileCommand=dontinline,Deoptimised::callee", "Deoptimised"))
    assert share(stacks,
                 *(f"Deoptimised.{name}" for name in ("main", "victim", "inlined", "afterwards"))) \
        == share(stacks, "Deoptimised.afterwards") > 20


def test_an_unloaded_class_gives_its_name_to_no_other(tmp_path, java):
    assert int(run(SAMPLED, "--", *java, "Plugins", cwd=tmp_path).stdout) >= 30
    found = [match for stack in folded(tmp_path / "kiri.trace")
             if (match := re.search(r"Plugins.caller(\d);Plugin(\d+).run", stack))]
    assert len({match[2] for match in found}) >= 4
    assert [match[0] for match in found if int(match[2]) % 3 != int(match[1])] == []


@pytest.mark.parametrize("release", ["25", pytest.param("21", marks=pytest.mark.matrix)])
def test_virtual_threads(tmp_path, release):
    run(java_programs(release) / "javac", "-d", tmp_path, PROGRAMS / "Virtual.java")
    stacks = folded(record(tmp_path, "--", java_programs(release) / "java", "Virtual"))
    assert share(stacks, "start_thread", "Virtual.staying", "Virtual.work") > 20
    assert share(stacks, "start_thread", "Virtual.work") > 55
    assert_whole(stacks)


def test_other_metrics_have_the_same_frames(tmp_path, java):
    trace, _ = record_mixture(tmp_path, java, options=["--wall", "--alloc=4K", "-e", "page-faults"])
    assert share(folded("--metric", "page-faults", trace), "shop.Mixture.allocating") > 1
    assert share(folded("--metric", "allocated", trace), "shop.Mixture.main") > 0
    assert share(folded("--time", "waiting", trace),
                 "java.lang.ref.Reference$ReferenceHandler.run") > 1
    assert "Java's own heap" in analyze(trace).stdout


@pytest.mark.matrix
def test_another_release_gets_a_warning(tmp_path):
    old = conda_environment("jdk-11", "openjdk=11") / "bin" / "java"
    trace = record(tmp_path, "--", old, PROGRAMS.parent / "Hot.java")
    assert len([text for text in profile(trace)["summary"]["warnings"]
                if "HotSpot 11" in text]) == 1
