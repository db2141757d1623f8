"""JavaScript in node, started with no flag, on a program that times its own parts."""
import json
import re
from collections import Counter
from pathlib import Path

import pytest

from support.programs import run
from support.recording import SAMPLED, record, running, share
from support.runtimes import node_program
from support import traces
from support.traces import analyze, by_name, profile

pytestmark = pytest.mark.full
SHARES = Path(__file__).parent / "programs" / "shares.js"
NAMES = {"large": "Cart.large", "medium": "medium", "small": "small"}


@pytest.fixture(params=["26", *(pytest.param(name, marks=pytest.mark.matrix)
                                for name in ("20", "22", "24"))])
def node(request):
    return node_program(request.param)


def folded(*arguments):
    stacks = Counter()
    for stack, count in traces.folded(*arguments).items():
        stacks[stack.replace("shares.js:", "")] += count
    return stacks


def record_scene(folder, node, scene, *flags, options=(), seconds=2.5):
    """The trace, and the CPU time that each part says it took."""
    flags += ("--no-maglev",) * ("node-24" in str(node))
    printed = run(SAMPLED, *options, "--", node, *flags, SHARES, seconds, scene, cwd=folder).stdout
    used = [json.loads(line) for line in printed.splitlines()]
    return folder / "kiri.trace", {name: sum(each[name] for each in used) for name in NAMES}


def assert_shares(trace, used, *selection):
    stacks = folded(*selection, trace)
    ours = {name: share(stacks, label) for name, label in NAMES.items()}
    for name in NAMES:
        assert 100 * ours[name] / sum(ours.values()) == pytest.approx(
            100 * used[name] / sum(used.values()), abs=3)
    # A function that the collector is moving at that moment may have no name.
    unknown = share(stacks, "[unknown]") - share(stacks, "[unknown]", "[garbage collection]")
    assert share(stacks, "[truncated]") + unknown + share(stacks, "[anonymous]") < 1
    return stacks


@pytest.mark.parametrize("flags", [[], ["--jitless"], ["--sparkplug", "--max-lazy", "--max-opt=1"]],
                         ids=["optimised", "interpreted", "baseline"])
def test_shares_and_lines_in_each_tier(tmp_path, node, flags):
    trace, used = record_scene(tmp_path, node, "plain", *flags)
    stacks = assert_shares(trace, used)
    assert share(stacks, "_start", "main", "round", "spin", "mix") > 25
    spin = by_name(profile(trace))["spin"]
    assert (spin["kind"], spin["module"], spin["file"], spin["mine"]) == (
        "javascript", "shares.js", str(SHARES), True)
    assert re.search(r"shares.js:mix .*// line of mix", analyze("-f", "lines", trace).stdout)


def test_callers_of_every_kind_while_the_collector_moves_them(tmp_path, node):
    stacks = assert_shares(*record_scene(tmp_path, node, "later,generator,callback,deep,churn",
                                         seconds=8))
    for caller in "later", "steps", "descend", "fresh":
        assert share(stacks, caller, "round", "spin") > 3
    assert share(stacks, "churn", "[garbage collection]") > 0


def test_code_that_the_collector_moves_keeps_what_it_inlined(tmp_path, node):
    trace, used = record_scene(tmp_path, node, "plain,callback,collect", "--expose-gc",
                               "--compact-on-every-full-gc", seconds=6)
    # The first samples wait for node's symbols, while their functions move every 40 ms.
    assert_shares(trace, used, "--from", "2s")


@pytest.mark.matrix
def test_inlining_that_node_24_does_not_record_is_marked(tmp_path):
    stacks = folded(record(tmp_path, "--", node_program("24"), SHARES, 2.5, "native"))
    hashing = {stack: count for stack, count in stacks.items() if "PBKDF2" in stack}
    assert share(hashing, "hash") + share(hashing, "[or inlined code]") > 98


def test_worker_threads(tmp_path, node):
    assert_shares(*record_scene(tmp_path, node, "worker:plain"))


def test_native_code_is_under_its_caller(tmp_path, node):
    stacks = folded(record_scene(tmp_path, node, "native")[0])
    hashing = {stack: count for stack, count in stacks.items() if "PBKDF2" in stack}
    assert share(hashing, "_start", "hash") > 98 and share(stacks, "match", "RegExp") > 1


def test_a_perf_map_makes_no_duplicates(tmp_path, node):
    trace, used = record_scene(tmp_path, node, "plain", "--perf-basic-prof")
    report = profile(trace)
    Path(f"/tmp/perf-{report['threads'][0]['pid']}.map").unlink(missing_ok=True)
    assert_shares(trace, used)
    assert [each["kind"] for each in report["functions"]
            if each["name"] == "spin"] == ["javascript"]


def test_other_metrics_have_the_same_frames(tmp_path, node):
    trace, _ = record_scene(tmp_path, node, "churn,native",
                            options=["--alloc=16K", "-e", "page-faults", "--calls=uv_run"])
    assert share(folded("--metric", "page-faults", trace), "churn") > 5
    assert share(folded("--metric", "allocated", trace), "hash") > 0
    assert re.search("only native functions(.|\n)*JavaScript's own heap", analyze(trace).stdout)


def test_a_thread_that_was_asleep(tmp_path, node):
    with running(node, SHARES, 1, "nap") as process:
        record(tmp_path, "--duration", "500ms", "--pid", process.pid)
        trace = record(tmp_path, "--wall", "--duration", "300ms", "--pid", process.pid)
    assert share(folded(trace, "--thread", process.pid), "_start", "main", "nap") > 99
