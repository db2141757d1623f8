"""A trace of a stripped program gets its names later, or from debuginfod as it is recorded."""
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from kiri_servers import AS_NOBODY
from support.debuginfod import URL, broken_server, client_environment, debuginfod
from support.naming import compile_program, split_off_debug_file
from support.programs import BIN, ROOT, run
from support.recording import HELPER, SAMPLED, record, share
from support.traces import folded, profile

SYMBOLIZE = BIN / "kiri-symbolize"
ROUNDS = 100_000_000
CHAIN = ("main", "outer", "middle", "inner", "spin")


class Stripped:
    def __init__(self, folder):
        self.program = compile_program(folder, "chain.c")
        self.build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", self.program).stdout)[1]
        self.symbols = folder / "symbols"
        (self.symbols / "deep").mkdir(parents=True)
        split_off_debug_file(self.program, link=False).rename(self.symbols / "deep/any name")
        self.trace = record(folder, "--calls", "--", self.program, ROUNDS)


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    return Stripped(tmp_path_factory.mktemp("stripped"))


@pytest.fixture
def trace(stripped, tmp_path):
    return Path(shutil.copy(stripped.trace, tmp_path))


def is_named(trace):
    return share(folded(trace), *CHAIN) > 80


def test_names_come_from_a_folder_and_no_number_changes(stripped, trace):
    assert not is_named(trace)
    before = profile(trace, "--no-inline")
    run(SYMBOLIZE, "--symbols", stripped.symbols, trace)
    after = profile(trace, "--no-inline")
    assert is_named(trace)
    assert after["summary"]["recorded"] == before["summary"]["recorded"]
    assert [each["calls"] for each in after["functions"] if each["name"] == "main"] == [1]
    assert sum(each["calls"] or 0 for each in after["functions"]) == \
        sum(each["calls"] or 0 for each in before["functions"])


def test_without_root_and_without_the_program(stripped):
    with tempfile.TemporaryDirectory() as name:
        for file in SYMBOLIZE, HELPER, stripped.trace:
            shutil.copy(file, name)
        shutil.copytree(stripped.symbols, f"{name}/symbols")
        run("chown", "-R", AS_NOBODY["user"], name)
        run("./kiri-symbolize", "--symbols", "symbols", "-o", "named", "kiri.trace", cwd=name,
            **AS_NOBODY)
        assert is_named(f"{name}/named")
        assert Path(name, "kiri.trace").read_bytes() == stripped.trace.read_bytes()


def test_another_build_gives_no_names(stripped, trace, tmp_path):
    compile_program(tmp_path, "chain.c", "-O1")
    assert stripped.build_id in run(SYMBOLIZE, "--symbols", tmp_path, trace).stderr
    assert trace.read_bytes() == stripped.trace.read_bytes()


def test_an_unfinished_trace_is_not_replaced(stripped, trace):
    os.truncate(trace, trace.stat().st_size - 5)
    before = trace.read_bytes()
    refused = run(SYMBOLIZE, "--symbols", stripped.symbols, trace, status=1)
    assert "write a copy with -o" in refused.stderr and trace.read_bytes() == before


def test_bad_arguments(stripped, trace):
    assert "cannot search" in run(SYMBOLIZE, "--symbols", "/absent", trace, status=1).stderr
    assert "trace" in run(SYMBOLIZE, stripped.program, status=1).stderr
    assert "expected one trace" in run(SYMBOLIZE, status=2).stderr


def test_a_copy_of_a_released_trace_reads_the_same(tmp_path):
    samples = sorted((ROOT / "tests").rglob("*.trace"))
    assert samples
    for sample in samples:
        run(SYMBOLIZE, "-o", tmp_path / "copy", sample)
        assert folded(tmp_path / "copy") == folded(sample)


def test_debuginfod_names_a_recording_and_an_old_trace(stripped, trace, tmp_path):
    with debuginfod(stripped.symbols, stripped.build_id) as enter:
        run(*enter, SYMBOLIZE, trace, env=client_environment(URL, tmp_path / "cache"))
        assert is_named(trace)

        # The second recording has the file at once, however slow the machine is.
        for _ in range(2):
            run(*enter, SAMPLED, "-o", tmp_path / "t", "--", stripped.program, ROUNDS,
                env=client_environment(URL, tmp_path / "another cache"))
        assert is_named(tmp_path / "t")


@pytest.mark.parametrize("fault, warning", [("silent", "run kiri-symbolize"), ("down", "symbols")])
def test_a_broken_server_holds_no_recording_up(stripped, tmp_path, fault, warning):
    with broken_server(fault) as url:
        trace = record(tmp_path, "--", stripped.program, ROUNDS, timeout=30,
                       env=client_environment(url, tmp_path / "cache"))
    summary = profile(trace)["summary"]
    assert warning in str(summary["warnings"]) and summary["recorded"]["samples"] > 0
    run(SYMBOLIZE, "--symbols", stripped.symbols, trace)
    assert is_named(trace)
