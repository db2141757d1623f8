"""A command's arguments may be secrets, and are stored only on request."""
import gzip

import pytest

from support.programs import run
from support.recording import record, running
from support.traces import FORMATS, analyze, folded, profile

SECRET = "hunter2"


def test_a_password_reaches_neither_the_trace_nor_any_report(case, tmp_path):
    trace = record(tmp_path, "--wall", "--calls", "--", case("shares"), 1, f"--password={SECRET}")
    assert profile(trace)["summary"]["target"] == str(case("shares"))
    assert SECRET.encode() not in run("zstd", "-dc", trace, text=False).stdout
    for name in FORMATS:  # "rows" is what the fleet loads
        report = analyze("--format", name, trace, text=False, status=None).stdout
        assert SECRET.encode() not in (gzip.decompress(report) if name == "pprof" else report)


@pytest.mark.parametrize("command, stored", [
    ("server script SECRET", "server"),
    ("env TOKEN=SECRET script", "env"),
    ("python3.11 -u -X dev script SECRET", "python3.11 script"),
    ("python3 -m http.server SECRET", "python3 -m http.server"),
    ("python3 -mpytest script", "python3"),
    ("python3 -uc SECRET script", "python3"),
    ("python3 - script", "python3"),
    ("bash -eo pipefail script SECRET", "bash script"),
    ("sh -ec SECRET script", "sh"),
    ("node --token SECRET script", "node"),
    ("node --token=SECRET -r script script", "node script"),
    ("perl -ne SECRET script", "perl"),
    ("java -Dpassword=SECRET -jar script SECRET", "java script"),
    ("java -cp script -Xmx1g org.Main script", "java org.Main"),
    ("elixir --cookie SECRET -S mix run", "elixir -S mix"),
])
def test_only_the_program_and_its_script_are_stored(tmp_path, command, stored):
    words = command.split()
    (tmp_path / words[0]).symlink_to("/bin/true")
    (tmp_path / "script").touch()
    trace = record(tmp_path, "--", f"./{words[0]}", *words[1:])
    assert profile(trace)["summary"]["target"] == f"./{stored}"


def test_arguments_are_stored_on_request(tmp_path):
    trace = record(tmp_path, "--arguments", "--", "true", "two words", "")
    assert profile(trace)["summary"]["target"] == "true 'two words' ''"
    with running("sleep", 100) as target:
        for options, stored in [([], "sleep"), (["--arguments"], "sleep 100")]:
            trace = record(tmp_path, *options, "--pid", target.pid, "-d", "10ms")
            assert profile(trace)["summary"]["target"] == f"pid {target.pid} ({stored})"


def test_each_process_has_its_own_command_line_only_on_request(case, tmp_path):
    (tmp_path / "p").symlink_to(case("shares"))
    script = f"./p 1 {SECRET} & exec ./p 2 'a b'"
    trace = record(tmp_path, "--", "sh", "-c", script)
    assert SECRET.encode() not in run("zstd", "-dc", trace, text=False).stdout

    trace = record(tmp_path, "--arguments", "--", "sh", "-c", script)
    percents = {thread["command_line"]: thread["total"]["percent"]
                for thread in profile(trace)["threads"]}
    assert percents[f"./p 1 {SECRET}"] == pytest.approx(33, abs=6)
    assert percents["./p 2 'a b'"] == pytest.approx(67, abs=6)
    stacks = folded("--group", "process", trace)
    assert any(stack.startswith("./p 2 'a b' (pid ") for stack in stacks)
    assert SECRET not in analyze("--format", "rows", trace).stdout
