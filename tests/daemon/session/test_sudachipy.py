"""A real tokenizer with no frame pointers, recorded by us and by perf at the same time."""
import collections
import json
import math
import os
import re
import subprocess
import time

import pytest

from support.programs import ROOT, require, run, sudachi_environment
from support.recording import CASES, record, running, share
from support.traces import folded, profile

pytestmark = pytest.mark.full
SECONDS = 6


def perf_counts(data):
    """Samples by the object and the symbol that they were in."""
    script = run("perf", "script", "-i", data, "--hide-call-graph", "-F", "ip,sym,dso").stdout
    rows = re.findall(r"^\s*\w+ (.*) \((.*)\)$", script, re.M)
    return collections.Counter((os.path.basename(path), name) for name, path in rows)


def essence(name):
    """perf picks other aliases, and spells Rust's paths and compilers' clones differently."""
    name = re.sub(r"^(__GI_)?(__libc_|c(?=free))", "", name).replace("memmove", "memcpy")
    words = re.findall(r"\w+", re.sub(r"::h[0-9a-f]{16}$|@.*|\.\w+(\.\d+)?$", "", name))
    return words[-1] if words else name  # perf calls some entries just "@plt"


def test_stacks_are_whole_and_agree_with_perf(tmp_path):
    python = sudachi_environment()
    run(ROOT / "scripts" / "gen-corpus", "--output", tmp_path)
    text = tmp_path / "lines.txt"
    text.write_text("\n".join(json.loads((tmp_path / "short.json").read_text())))

    with running(python / "bin" / "python", CASES / "sudachi_loop.py", text, 600) as target:
        time.sleep(1)
        with running(require("perf"), "record", "--no-buildid-cache", "-F", 1013, "--call-graph",
                     "dwarf", "-p", target.pid, "-o", tmp_path / "perf.data", "--", "sleep",
                     SECONDS, stderr=subprocess.DEVNULL) as perf:
            trace = record(tmp_path, "--pid", target.pid, "-d", SECONDS)
            perf.wait(60)

    report = profile(trace, "--no-inline")
    assert report["summary"]["lost"] == 0
    assert share(folded(trace), "Py_BytesMain") >= 99.5

    ours, theirs = collections.Counter(), collections.Counter()
    for function in report["functions"]:
        ours[essence(function["name"])] += function["own"]["samples"]
    for (_, name), count in perf_counts(tmp_path / "perf.data").items():
        theirs[essence(name)] += count
    for name in {name for name, _ in ours.most_common(10) + theirs.most_common(10)}:
        one, other = ours[name] / ours.total(), theirs[name] / theirs.total()
        error = math.sqrt(one / ours.total() + other / theirs.total())
        assert abs(one - other) < 4.5 * error, (name, one, other)
