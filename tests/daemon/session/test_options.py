import threading

import pytest

from support.programs import run
from support.recording import SAMPLED, record
from support.traces import profile


@pytest.mark.parametrize("arguments, complaint", [
    ("", "give one of"),
    ("--pid 1 --cgroup x", "only one"),
    ("--pid abc", "--pid takes"),
    ("--pid 0", "--pid takes"),
    ("--pid", "--pid needs a value"),
    ("--pid 1 2x", "--pid takes"),
    ("--no-children -- true", "--no-children needs --pid"),
    ("--frobnicate", "unknown option --frobnicate"),
    ("-F 0 -- true", "--frequency takes"),
    ("-F 20001 -- true", "--frequency takes"),
    ("-d soon -- true", "--duration takes"),
    ("-d -1s -- true", "--duration takes"),
    ("-d 0 -- true", "--duration must be"),
    ("--max-stack 9M -- true", "--max-stack takes"),
    ("--keep 1G -- true", "--keep needs --rotate"),
    ("--calls --cgroup x", "--calls needs --pid"),
    ("--calls=a,,b -- true", "--calls takes"),
    ("--pid 1 --calls cost", "write --calls='cost'"),
])
def test_misuse(tmp_path, arguments, complaint):
    result = run(SAMPLED, *arguments.split(), cwd=tmp_path, status=2)
    assert complaint in result.stderr and result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


def test_help_and_version():
    assert "--max-stack" in run(SAMPLED, "--help").stdout
    assert run(SAMPLED, "--version").stdout.startswith("kiri-sampled 0.")


def test_the_frequency_sets_the_number_of_samples(case, tmp_path):
    summary = profile(record(tmp_path, "-F", 200, "--", case("shares"), 5))["summary"]
    assert summary["frequency"] == 200
    assert summary["recorded"]["samples"] == pytest.approx(200, rel=0.3)


def test_a_thread_id_is_told_from_a_pid(tmp_path):
    results = []
    thread = threading.Thread(target=lambda: results.append(
        run(SAMPLED, "--pid", threading.get_native_id(), cwd=tmp_path, status=1)))
    thread.start()
    thread.join()
    assert "it is a thread" in results[0].stderr
