"""The workflows that put the profiler to work on kiri-bench."""
import collections
import re
from xml.etree import ElementTree

import pytest

from support.counting import Counts
from support.programs import BIN, ROOT, require, run
from support.recording import record
from support.tokenizer import with_cache

# The sanitizers' runtime is not what these profile.
pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]


def run_script(path, folder, *arguments, **options):
    return run(ROOT / path, "--output", folder, *arguments, env=with_cache(folder), **options)


@pytest.mark.parametrize("tool, calls_of_a_pass", [
    ("cprof", r"^  kiri_tokenize: 2$"),
    ("eprof", r"^tokenizer\.c:kiri_tokenize +2 "),
    ("fprof", r"^ \{ \{'tokenizer\.c',kiri_tokenize,0\}, +2,"),
], ids=["cprof", "eprof", "fprof"])
def test_each_tool_reports_the_calls_of_one_pass(workload, tmp_path, tool, calls_of_a_pass):
    result = run_script("bench/profile", tmp_path, *workload, "--tool", tool, "--limit", 2,
                        "--seconds", 0.3)
    heading, *printed = result.stdout.splitlines()
    report = (tmp_path / f"profile_{tool}.txt").read_text()
    assert int(re.match(r"([\d,]+) passes over 2 texts", heading)[1].replace(",", "")) > 100
    assert re.search(calls_of_a_pass, report, re.M)
    assert printed == report.splitlines()[:80 if tool == "fprof" else None]


def test_the_demo_attaches_and_writes_its_reports(workload, tmp_path):
    shown = run_script("scripts/demo", tmp_path, *workload, "--duration", "2s").stdout
    assert re.search(r"kiri-sampled .*--pid \d+", shown)
    assert re.search(r"^lattice\.c:cheapest_connection +[1-9]\d+ ", shown, re.M)
    assert "{'viterbi.c',viterbi_search,0}" in (tmp_path / "fprof.txt").read_text()
    assert ElementTree.parse(tmp_path / "flamegraph.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("script", [["scripts/demo"], ["bench/profile", "--tool", "eprof"]])
def test_a_benchmark_that_cannot_start_is_reported(workload, tmp_path, script):
    arguments = [*script[1:], *workload, "--dict", "missing.kiri"]
    said = run_script(script[0], tmp_path, *arguments, status=1).stderr
    assert "cannot open missing.kiri" in said and "Traceback" not in said
    assert not list(tmp_path.glob("*.txt"))


def test_the_walkthroughs_patch_fits_the_source():
    run(require("git"), "apply", "--check", "docs/walkthrough.patch", cwd=ROOT)


def source_name(symbol):
    return re.sub(r"\.(constprop|isra)\.\d+", "", symbol)


def callgrind_edges(profile, program):
    """Calls of the program's functions by (caller, callee), from an uncompressed callgrind file."""
    edges, fields = collections.Counter(), {}
    for key, value in re.findall(r"^(ob|fn|cob|cfn|calls)=(.*)", profile.read_text(), re.M):
        fields[key] = value
        if key == "calls" and fields.pop("cob", fields["ob"]) == str(program):
            edges[source_name(fields["fn"]), source_name(fields["cfn"])] += int(value.split()[0])
    # The C runtime's start-up code has no sized symbols, and Kiri lists it as not counted.
    return {(caller, callee): calls for (caller, callee), calls in edges.items()
            if not callee.startswith(("0x", "(below main)"))}


def tail_called(program):
    """The functions that some other function enters by a jump."""
    listing = run("objdump", "--disassemble", program).stdout
    return set(map(source_name, re.findall(r"\tj\w+ +[0-9a-f]+ <([\w.]+)>", listing)))


@pytest.mark.full
def test_counts_equal_callgrinds(workload, tmp_path):
    run_script("scripts/gen-corpus", tmp_path)
    program = (BIN / "kiri-bench").resolve()
    command = [program, *workload, "--corpus", tmp_path / "short.json", "--mode=A", "--passes=2"]
    run(require("valgrind"), "--tool=callgrind", "--compress-strings=no", "--separate-recs=1",
        f"--callgrind-out-file={tmp_path}/callgrind", *command)
    theirs = callgrind_edges(tmp_path / "callgrind", program)
    ours = Counts(record(tmp_path, "--calls", "--callers", "--", *command))

    totals = collections.Counter()
    for (_, callee), calls in theirs.items():
        totals[callee] += calls
    assert len(totals) > 50 and totals.total() > 1_000_000
    assert {name: calls for name, calls in ours.calls.items() if calls} == totals

    # Both count a tail jump as a call. But callgrind credits it to the function that jumped, and
    # Kiri, which reads the return address, to that function's caller. The two also differ in what
    # they call main's caller.
    excused = tail_called(program) | {"main"}
    compared = [{edge: calls for edge, calls in edges.items() if edge[1] not in excused}
                for edges in (ours.edges, theirs)]
    assert compared[0] == compared[1] and len(compared[0]) > 50
