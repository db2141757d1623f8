"""What `make install` puts in place."""
import os
import re

import pytest

from support.programs import require, run

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]


def contents(folder):
    return {path.relative_to(folder) for path in folder.rglob("*")}


def long_options(command):
    listed = re.findall(r"^ +(?:-\w(?: \S+)?, )?(--[\w-]+)", run(command, "--help").stdout, re.M)
    assert "--help" in listed
    return set(listed)


def complete(prefix, command, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        current=${COMP_WORDS[-1]#=}; previous=${COMP_WORDS[-2]}
        $(complete -p "$1" | sed 's/.*-F //; s/ .*//') "$1" "$current" "$previous"
        echo "${COMPREPLY[@]}" """
    return run("bash", "-c", script, prefix / "share/bash-completion/completions" / command,
               command, *words, env={"PATH": f"{prefix}/bin:{os.defpath}"}).stdout.split()


def test_destdir_holds_everything_and_is_named_in_nothing(tmp_path, make_here, prefix):
    stage, target = tmp_path / "stage", tmp_path / "opt"
    previous = os.umask(0o077)
    try:
        make_here("install", f"DESTDIR={stage}", f"PREFIX={target}")
    finally:
        os.umask(previous)
    staged = stage / target.relative_to("/")
    assert not target.exists() and contents(staged) == contents(prefix)
    for path in staged.rglob("*"):
        assert staged in path.resolve().parents and path.stat().st_mode & 0o004, path
        assert path.is_dir() or bytes(stage) not in path.read_bytes(), path
    for name in "lib/pkgconfig/kiri.pc", "lib/systemd/system/kiri-sampled.service":
        assert str(target) in (staged / name).read_text()


def test_every_command_has_a_manual_and_completion_for_each_option(prefix):
    commands = sorted((prefix / "bin").iterdir())
    assert {"kiri-sampled", "kiri-analyze", "kiri-tokenize", "kiri-fleet-load"} <= {
        command.name for command in commands}
    for command in commands:
        page = run(require("man"), "--warnings", "--local-file",
                   prefix / f"share/man/man1/{command.name}.1",
                   env={"PATH": os.defpath, "MANWIDTH": "1000"})
        assert not page.stderr and "manual page for" not in page.stdout, command.name
        options = long_options(command)
        assert options <= set(re.findall(r"--[\w-]+", page.stdout)), command.name
        assert options >= set(complete(prefix, command.name, "--")) >= {"--help"}, command.name
    assert not list(prefix.rglob("__pycache__"))


def test_completion_of_values(prefix):
    assert complete(prefix, "kiri-sampled", "--cal") == ["--calls", "--callers"]
    assert complete(prefix, "kiri-analyze", "-f", "f") == ["fprof", "folded", "flamegraph"]
    assert complete(prefix, "kiri-analyze", "--format", "=", "sp") == ["speedscope"]
    assert complete(prefix, "kiri-fleet-query", "--group", "") == ["host", "process"]
    assert complete(prefix, "kiri-tokenize", "--mode", "") == ["A", "B", "C"]
    assert str(os.getpid()) in complete(prefix, "kiri-sampled", "--pid", "")
    assert complete(prefix, "kiri-sampled", "--", "ls", "--a") == []


@pytest.mark.parametrize("option", ["--format", "--sort", "--group", "--time", "--unit"])
def test_offered_values_are_accepted(prefix, option):
    values = complete(prefix, "kiri-analyze", option, "")
    assert len(values) > 1
    for value in values:
        assert run(prefix / "bin/kiri-analyze", option, value, "-", input="main 1\n",
                   status=None).returncode in (0, 1)
