"""Other tools' files are read as those tools read them, or refused by name."""
import gzip
import re
from collections import Counter
from pathlib import Path

import pytest

from support.fuzzing import fuzz
from support.programs import BUILD, CACHE, require, run
from support.recording import CASES, build, share
from support.traces import (FORMATS, KERNEL, MILLISECOND, Frame, Thread, Trace, analyze, by_name,
                            folded, profile)

SCRIPT = """\
# ========
# cmdline : /usr/bin/perf record -g
# ========
#
pool 2 worker 100/101 [001] 5.000001:    1000000 cpu-clock:ppp:
\tffffffff81001408 vfs_read+0x8 ([kernel.kallsyms])
\t            1250 step (inlined)
\t            1250 std::function<void (int)>::operator()(int) const+0x1c (/opt/my app (deleted))
\t            1080 start (inlined)

app   100/100   [000] 5.001002:    1000000 cpu-clock:ppp:
\t    7f0000000010 [unknown] (/lib/libz.so.1)
\t    7f1000000010 La/B;::outer->La/B;::inner (/tmp/perf-100.map)
\t               0 [unknown] ([unknown])

app   100/100   [000] 5.002003:          7 page-faults:
\t            1300 touch (/opt/app)

app   100/100   [000] 5.003004:    1000000 cpu-clock:ppp:

"""
STACKS = {"start;std::function<void (int)>::operator()(int) const;step;vfs_read_[k]": 1,
          "[unknown];La/B\\x3b::outer;La/B\\x3b::inner;libz.so.1": 1, "[unknown]": 1}


def own_amounts(*arguments, **options):
    amounts = Counter()
    for row in profile(*arguments, **options)["functions"]:
        amounts[row["name"]] += row["own"].get("time", row["own"].get("amount"))
    return +amounts


@pytest.fixture(scope="module")
def perf_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perf")
    program = build("shares.c", folder, "-g", "-fno-omit-frame-pointer",
                    "-fno-optimize-sibling-calls")
    ways = {"flat": [], "pointers": ["-g"], "dwarf": ["--call-graph", "dwarf,2048"]}
    for name, flags in ways.items():
        run(require("perf"), "record", "--no-buildid", "-o", folder / name, "-F", 499, "-e",
            "cpu-clock:u", "-e", "page-faults/period=1/u", *flags, program, 1)
    return folder


@pytest.mark.parametrize("way, flags", [
    ("flat", ""), ("flat", "-F comm,tid,period,event,ip,sym"), ("pointers", "--header -F +pid"),
    ("pointers", "--ns --show-task-events --show-mmap-events"), ("pointers", "-F -period"),
    ("dwarf", "")])
def test_perf_script_agrees_with_perf_report(perf_files, way, flags):
    text = run("perf", "script", "-i", perf_files / way, *flags.split()).stdout
    report = run("perf", "report", "-i", perf_files / way, "--stdio", "--no-children", "-g", "none",
                 "-F", "sample,sym").stdout.split("page-faults")[0]
    counts = {name: int(count) for count, name in re.findall(r"(\d+) +\[\.] (\w+)", report)}
    rows = by_name(profile("-", "--metric", "cpu-clock", "--no-inline", input=text))
    for name in "large", "medium", "small":
        assert rows[name]["own"]["samples"] == counts[name]
    assert not profile("-", "--metric", "cpu-clock", input=text)["summary"]["warnings"]
    if way != "flat":
        assert share(folded("-", "--metric", "cpu-clock", input=text), "main", "left") == (
            pytest.approx(70, abs=10))


def test_perf_script_gives_lines(perf_files):
    text = run("perf", "script", "-i", perf_files / "pointers", "-F", "+srcline").stdout
    report = analyze("-", "-f", "lines", "--metric", "cpu-clock", input=text).stdout
    [hottest, *_] = re.findall(r"shares.c:(\d+) +large", report)
    assert "SPIN(0.12)" in (CASES / "shares.c").read_text().splitlines()[int(hottest) - 1]
    assert profile("-", "--metric", "page-faults", input=text)["unit"] == "events"


@pytest.mark.parametrize("saved", [
    SCRIPT.encode(), gzip.compress(SCRIPT.encode()), SCRIPT.replace("\t", "").encode(),
    ("\ufeff" + SCRIPT.replace("\n", "\r\n")).encode(), SCRIPT.rstrip().encode(),
    gzip.compress(SCRIPT[:99].encode()) + gzip.compress(SCRIPT[99:].encode())])
def test_perf_script_however_it_was_saved(saved, tmp_path):
    (tmp_path / "out.perf").write_bytes(saved)
    assert folded(tmp_path / "out.perf") == STACKS


def test_perf_script_has_objects_threads_and_events():
    report = profile("-", input=SCRIPT)
    assert (report["unit"], report["summary"]["recorded"]["time"]) == ("nanoseconds", 3 * 10**6)
    assert "also has page-faults" in report["summary"]["warnings"][0]
    assert (by_name(report)["step"]["object"], by_name(report)["libz.so.1"]["kind"]) == (
        "/opt/my app", "unnamed")
    assert list(folded("-", "--thread", "pool 2 worker", "--no-inline", input=SCRIPT)) == [
        "start;std::function<void (int)>::operator()(int) const;vfs_read_[k]"]
    assert folded("-", "--metric", "page-faults", input=SCRIPT) == {"touch": 7}
    refusal = analyze("-", "--metric=x", input=SCRIPT, status=1).stderr
    assert "only cpu-clock, page-faults" in refusal
    without_pids = SCRIPT.replace("100/", "")
    assert "-F +pid" in analyze("-", "--group=process", input=without_pids, status=1).stderr
    for name in set(FORMATS) - {"rows", "cprof", "tables", "waits", "stalls"}:
        assert analyze("-", "-f", name, input=SCRIPT).stdout, name


def test_cycles_are_no_time_and_both_kinds_of_core_count(tmp_path):
    text = "".join(f"app 1 5.0: 3000 {event}:\n\t10 work (/app)\n\n"
                   for event in ("cpu_core/cycles/P", "cpu_atom/cycles/P"))
    assert profile("-", input=text)["metric"] == dict(name="cycles", unit="events", kind="flow")
    assert own_amounts("-", input=text) == {"work": 6000}
    (tmp_path / "other").write_text(text.replace("cycles", "instructions"))
    for flags in [tmp_path / "other"], ["--base", tmp_path / "other"]:
        assert "instructions" in analyze("-", *flags, input=text, status=1).stderr


def test_what_perf_lost_and_what_is_not_understood_are_told():
    text = SCRIPT + "app 100/100 [000] 6.0: PERF_RECORD_LOST lost 12\n\nsomething else\n"
    warnings = " ".join(profile("-", input=text)["summary"]["warnings"])
    assert "lost 12 records" in warnings and "Left out 1 line" in warnings


@pytest.fixture
def exported(tmp_path):
    trace = Trace().sample(["main", Frame("step", inlined=True), "work"], 30, Thread(7, 8))
    trace.sample(["main", Frame("read", "kernel", "kernel", KERNEL)], 10)
    analyze(trace.write(tmp_path / "a.trace"), "-o", tmp_path / "a.pb.gz")
    return tmp_path / "a.pb.gz"


def test_our_own_pprof_reads_back(exported):
    trace, plain = exported.with_name("a.trace"), exported.with_name("plain")
    plain.write_bytes(gzip.decompress(exported.read_bytes()))
    for flags in [], ["--no-inline"], ["--group=thread"], ["--pid=7"]:
        assert folded(exported, *flags) == folded(plain, *flags) == folded(trace, *flags)
    assert own_amounts(exported) == {"work": 30 * MILLISECOND, "read": 10 * MILLISECOND}
    assert by_name(profile(exported))["work"]["own"] == by_name(profile(trace))["work"]["own"]
    assert "only samples, cpu" in analyze(exported, "--metric=x", status=1).stderr


def test_a_cut_pprof_is_refused(exported):
    whole = exported.read_bytes()
    for cut in whole[:-9], gzip.decompress(whole)[:-3]:
        exported.write_bytes(cut)
        assert "cut short" in analyze(exported, status=1).stderr


@pytest.mark.full
def test_go_profiles_agree_with_go_tool_pprof(tmp_path):
    go = ("env", f"GOCACHE={CACHE / 'go-build'}", require("go"))
    run(*go, "run", Path(__file__).with_name("programs") / "profiled.go", cwd=tmp_path)
    for file, metric, unit, busiest in (
            ("cpu.pb.gz", None, "ns", "main.add"), ("heap.pb.gz", None, "B", "main.hoard"),
            ("heap.pb.gz", "alloc_objects", "", "main.hoard")):
        top = run(*go, "tool", "pprof", "-top", "-nodefraction=0", f"-unit={unit or 'minimum'}",
                  f"-sample_index={metric or ''}", tmp_path / file).stdout
        expected = {name: (int(own), int(total)) for own, total, name in re.findall(
            rf"(\d+)(?:{unit})? +\S+% +\S+% +(\d+){unit} +\S+% +(\S+)", top)}
        key = "time" if unit == "ns" else "amount"
        rows = by_name(profile(tmp_path / file, *(["--metric", metric] if metric else [])))
        assert expected == {name: (row["own"][key], row["total"][key])
                            for name, row in rows.items()}
        assert expected[busiest][0]


@pytest.mark.parametrize("content, words", [
    ("CPU     ID     FUNCTION:NAME\n  0  1  :tick-1s\n\n  a`b+0x1\n  3\n", "collapse-dtrace"),
    ("Attaching 1 probe...\n\n@[\n    main+4\n]: 3\n", "stackcollapse-bpftrace.pl"),
    ('[\n {"ph": "B", "name": "a", "ts": 0}]', "Chrome trace"),
    ('{"nodes":[{"callFrame":{"functionName":"(root)"}}]}', ".cpuprofile"),
    ("\ufeffLevel,Function Name,Number of Calls\r\n0,a,1\r\n", "Visual Studio"),
    ("FLR\0\0\2\0\1", "jfrconv"), ("heap profile: 1: 8 [1: 8] @ heap/2\n", "pprof -proto")])
def test_other_formats_are_refused_by_name(content, words):
    assert words in analyze("-", input=content, status=1).stderr


def test_real_files_of_other_formats_are_refused_by_name(perf_files, shares, tmp_path):
    assert "perf script -i" in analyze(perf_files / "flat", status=1).stderr
    assert "kiri-sampled -- PROGRAM" in analyze(perf_files / "shares", status=1).stderr
    for name, words in dict(json="JSON report", speedscope="speedscope file", html="page",
                            callgrind="callgrind file", flamegraph="picture").items():
        analyze(shares, "-f", name, "-o", tmp_path / "file")
        assert words in analyze(tmp_path / "file", status=1).stderr


def test_folded_stacks_may_look_like_another_format():
    for text in "<html5ever::Parser>::feed;read 3\n", "job 12 step: x 3\n", "\n\na 3\n":
        assert list(folded("-", input=text).values()) == [3]


@pytest.mark.full
def test_the_readers_survive_fuzzing(exported, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    (corpus / "script").write_text(SCRIPT)
    (corpus / "flat").write_text(f"   app 1 cycles:u: {16:16} main+0x1 (/app)\n  a.c:1 (inlined)\n")
    (corpus / "gzip").write_bytes(exported.read_bytes())
    (corpus / "pprof").write_bytes(gzip.decompress(exported.read_bytes()))
    fuzz(corpus, ["tests/analyzer/import_fuzz.c", "analyzer/input/*.c", "analyzer/model/**/*.c",
                  "lib/*/*.c"], BUILD / "generated/pprof.pb-c.c", f"-I{BUILD / 'generated'}",
         "-lutf8proc", "-lzstd", "-lz", "-lprotobuf-c")
