"""Released traces stay readable, and hostile ones do no harm."""
import re
import shutil
from pathlib import Path

import pytest

from support.fuzzing import fuzz
from support.programs import BIN, run
from support.traces import MILLISECOND, analyze, by_name, folded, profile

SAMPLES = Path(__file__).parent / "samples"
VERSION_1 = SAMPLES / "version-1.trace"


def frames_of(trace):
    return [frame for frame in re.split(rb"(?=\x28\xb5\x2f\xfd)", trace.read_bytes()) if frame]


def test_version_1_opens_whole():
    assert folded(VERSION_1) == {
        "main;cost;mix": 30, "main;read;vfs_read_[k]": 10, "main;sleep": 50,
        "[truncated];app+0x1040": 5, "'Elixir.Demo':run/1;Data.Map.insert;hot": 5}
    report = profile(VERSION_1)
    summary, functions = report["summary"], by_name(report)
    assert (summary["target"], summary["lost"], summary["threads"]) == ("pid 100 (app)", 3, 2)
    assert summary["recorded"]["waiting"] == 50 * MILLISECOND
    assert "a note from the recording" in summary["warnings"]
    assert (functions["cost"]["calls"], functions["cost"]["file"]) == (800, "/src/app.c")
    assert functions["tiny"]["not_counted"] == "shorter than a jump"
    assert [edge["calls"] for edge in report["edges"] if edge["calls"]] == [800]
    assert [(table["lookups"], table["new"]) for table in report["tables"]] == [(800, 70), (50, 9)]


def test_version_1_with_metrics_opens_whole():
    assert [sum(folded(SAMPLES / "version-1-metrics.trace", "--metric", metric).values())
            for metric in ("time", "allocated", "live", "page-faults")] \
        == [2000, 40 << 20, 10 << 20, 2560]


def test_damage_in_the_middle_says_what_was_lost(tmp_path):
    header, first, second, third = frames_of(VERSION_1)
    (tmp_path / "t").write_bytes(header + first + second[:-6] + b"damage" + third)
    assert sum(folded(tmp_path / "t").values()) == 95
    assert "from 40.0 ms to 45.0 ms is lost (5 samples" in analyze(tmp_path / "t").stdout


@pytest.mark.unsanitized  # ASan needs far more address space
def test_a_bomb_is_refused_under_a_memory_cap(tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(16 << 20))
    bomb = run("zstd", "--stdout", tmp_path / "zeros", text=False).stdout
    (tmp_path / "t").write_bytes(frames_of(VERSION_1)[0] + 5000 * bomb)
    result = run("prlimit", f"--as={100 << 20}", BIN / "kiri-analyze", tmp_path / "t", status=1)
    assert "inflates" in result.stderr


@pytest.mark.full
def test_the_reader_survives_fuzzing(tmp_path):
    corpus = shutil.copytree(SAMPLES, tmp_path / "corpus")
    for trace in SAMPLES.glob("*.trace"):
        (corpus / trace.stem).write_bytes(b"\xff\xfe".join(
            run("zstd", "--decompress", input=frame, text=False).stdout
            for frame in frames_of(trace)))
    fuzz(corpus, ["tests/lib/trace_fuzz.c", "lib/**/*.c"], "-lzstd", "-lutf8proc")
