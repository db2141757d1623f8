"""What only arm64 has. The files *.list name the other tests that run there."""
from pathlib import Path

from support.counting import build_program, changed_files, counting, ready
from support.programs import ROOT, require, run
from support.recording import SAMPLED, build, record, share
from support.tables import Figures, read_tables
from support.traces import analyze, folded, profile


def test_tagged_addresses_and_signed_returns(tmp_path):
    program = build(Path(__file__).with_name("tagged.c"), tmp_path, "-g")
    printed = run(SAMPLED, "--table", "measure/1", "--", program, cwd=tmp_path).stdout
    assert printed == "signed: 1\n6000\n"
    stacks = folded(tmp_path / "kiri.trace")
    assert share(stacks, "fiber", "inner") == share(stacks, "inner") > 50
    assert share(stacks, "[truncated]", "inner") == 0
    [table] = read_tables(tmp_path / "kiri.trace").values()
    assert table.whole == Figures(1000, 990, 10)


def test_a_trace_reads_the_same_on_either_architecture(tmp_path):
    ours = record(tmp_path, "--calls", "--wall", "--", build("calls.c", tmp_path), 30)
    for trace in ours, *ROOT.glob("tests/lib/samples/*.trace"):
        assert analyze("-f", "json", trace).stdout == \
            run(require("analyze-on-host"), "-f", "json", trace).stdout


def test_haskell_gets_a_warning_and_native_frames(tmp_path):
    (tmp_path / "mark.s").write_text('.ident "GHC 9.0.2"\n')
    trace = record(tmp_path, "--", build("shares.c", tmp_path, tmp_path / "mark.s"), 1)
    assert "not understood on arm64" in " ".join(profile(trace)["summary"]["warnings"])
    assert share(folded(trace), "main", "large") > 40


def test_a_library_near_the_stack_is_patched(tmp_path):
    # Randomisation now and then puts libc within a jump of the stack. So does a long environment.
    environment = {f"FILLER{number}": "x" * 120_000 for number in range(16)}
    with ready(require("setarch"), "-R", build_program("sleepers.c", tmp_path),
               env=environment) as process:
        with counting(tmp_path / "t", process):
            assert "libc.so.6" in changed_files(process.pid)
        print(file=process.stdin, flush=True)
        assert process.wait(60) == 0
