"""The command line, and where and how a report is written."""
import os
import re
import resource
import shutil
import signal
import subprocess
import unicodedata

import pytest

from support.programs import BIN, ROOT
from support.terminal import on_terminal
from support.traces import (CALLS, CUT_BY_MAX_STACK, FORMATS, RING_FULL, UNNAMED, WALL, Frame,
                            Trace, analyze)

WARNING_THEMSELVES = ["top", "tree", "callers", "lines", "source", "tables", "waits", "stalls"]
COLOUR = re.compile(r"\x1b\[\d+m")


def test_help_and_the_manual_name_every_format_and_flag():
    usage = analyze("--help").stdout
    manual = (ROOT / "docs/reports.md").read_text()
    assert re.findall(r"^  (\w+) ", usage.split("Formats:")[1], re.M) == FORMATS
    assert not [word for word in FORMATS + re.findall(r"--[a-z-]+", usage) if word not in manual]
    assert re.fullmatch(r"kiri-analyze [\d.]+\n", analyze("--version").stdout)


@pytest.mark.parametrize("flags, message", [
    ("-f flame", "did you mean flamegraph?"),
    ("--frobnicate", "no option --frobnicate"),
    ("-f svg", "did you mean flamegraph?"),
    ("--fokus=f", "no option --fokus; did you mean --focus?"),
    ("--inline=1", "--inline takes no value"),
    ("--help=1", "--help takes no value"),
    ("--inline -zh", "no option -z"),
    ("--base old.trace -f flamegraph --limit 9", "different stacks on each side"),
    ("-z", "no option -z"),
    ("--limit", "--limit needs a value"),
    ("--limit -1", "--limit needs a number"),
    ("--sort size", "own, total, calls or name"),
    ("--pid 1,x", "process ids"),
    ("--per 0", "1 or more"),
    ("--from 2026-02-30", "--from needs a time"),
    ("--to 25:00", "--to needs a time"),
    ("--base old.trace -f eprof", "--base works with top, json and flamegraph"),
])
def test_misuse(flags, message):
    assert message in analyze(*flags.split(), status=2).stderr


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    unnamed = Frame("libz.so+0x10", "libz.so", "/lib/libz.so", UNNAMED)
    trace = Trace(CALLS | WALL).sample("main;f", 70).sample("[truncated];f", 10).sample([unnamed],
                                                                                        20)
    trace.loss(RING_FULL, 12).loss(CUT_BY_MAX_STACK, 10).note("A note from the recorder.")
    trace.calls("f", 1).table("t", [("", 0, 1, 1)])
    return trace.write(tmp_path_factory.mktemp("flawed") / "t.trace", finished=False)


@pytest.mark.parametrize("name", FORMATS)
def test_every_report_shows_what_is_wrong(flawed, name):
    result = analyze(flawed, "-f", name, "--cost-centre", "f")
    for warning in ("12 samples were lost", "10.0% of the time is in stacks that lack",
                    "larger --max-stack", "20.0% of the time is in code of /lib/libz.so", "dbgsym",
                    "A note from the recorder.", "is unfinished"):
        assert warning in (result.stdout if name in WARNING_THEMSELVES
                           else result.stderr)


def test_output_replaces_a_file_whole_and_keeps_its_mode(tmp_path, shares):
    report, link = tmp_path / "report", tmp_path / "link"
    report.write_text("old" * 1000)
    report.chmod(0o600)
    link.symlink_to(report)
    assert not analyze(shares, "-o", link).stdout
    assert report.read_text() == analyze(shares, "-o", "/dev/stdout").stdout
    assert link.is_symlink() and report.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["link", "report"]


@pytest.mark.parametrize("file, name", [
    ("a.SVG", "flamegraph"), ("a.b.html", "html"), ("a.pb.gz", "pprof"), ("a.json", "json"),
    ("a.speedscope.json", "speedscope"), ("a.folded", "folded"), ("a.svg.txt", "top")])
def test_the_name_of_the_output_chooses_the_format(tmp_path, shares, file, name):
    for flags, expected in ([], name), (["-f", "eprof"], "eprof"):
        analyze(shares, "-o", tmp_path / file, *flags)
        assert (tmp_path / file).read_bytes() == analyze(shares, "-f", expected, text=False).stdout


def test_a_failure_leaves_the_old_output(tmp_path, shares):
    report = tmp_path / "report"
    report.write_text("old")
    analyze(tmp_path / "missing", "-o", report, status=1)
    analyze(shares, "-f", "tables", "-o", report, status=1)
    analyze(shares, "-f", "tables", "-o", tmp_path / "new", status=1)
    full = analyze(shares, "-f", "json", "-o", report, status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert f"cannot write {report}: File too large" in full.stderr
    assert report.read_text() == "old" and os.listdir(tmp_path) == ["report"]
    assert "No such file" in analyze(shares, "-o", tmp_path / "no/report", status=1).stderr
    assert "Is a directory" in analyze(shares, "-o", tmp_path, status=1).stderr


def test_output_never_replaces_a_trace(tmp_path, shares):
    copy = shutil.copy(shares, tmp_path / "copy.trace")
    for inputs in [copy], [tmp_path], [shares, "--base", copy], [shares]:
        assert "choose another --output" in analyze(*inputs, "-o", copy, status=1).stderr
    assert copy.read_bytes() == shares.read_bytes()

    stacks = tmp_path / "stacks"
    stacks.write_text("a 1\n")
    assert "it is also an input" in analyze(stacks, "-o", stacks, status=1).stderr


def test_full_disk_and_closed_pipe(shares):
    assert "No space left" in analyze(shares, "-o", "/dev/full", status=1).stderr

    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([BIN / "kiri-analyze", shares], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.parametrize("width", [60, 80])
@pytest.mark.parametrize("flags", ["-f top", "-f eprof", "-f cprof", "-f tree", "-f lines",
                                   "-f tables", "--base"])
def test_terminal_reports_fit(tmp_path, flags, width):
    long = Frame("std::vector<形態素>::" * 12 + "push_back", "m" * 70, file=__file__, line=1)
    trace = Trace(CALLS, target="long " * 40).sample(["main", long], 9).calls(long, 123456789)
    path = trace.table(long.name, [("x" * 90, 0, 1, 1)]).write(tmp_path / "t.trace")
    report = on_terminal(path, *flags.split(), *[path] * (flags == "--base"), width=width)
    assert "_back" in report
    for line in COLOUR.sub("", report).splitlines():
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= width, line
    assert long.name in analyze(path, "--full-names", *flags.split(),
                                *[path] * (flags == "--base")).stdout


def test_colour_only_on_a_terminal(shares):
    assert COLOUR.search(on_terminal(shares, width=200))
    assert on_terminal(shares, width=200, NO_COLOR="1") == analyze(shares).stdout
    assert not COLOUR.search(on_terminal(shares, width=200, TERM="dumb") + analyze(shares).stdout)
