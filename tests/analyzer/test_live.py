"""--live, in tmux: what a person would see, and what becomes of their terminal."""
import os
import re
import shlex
import signal
import time

import pytest

from support.programs import BIN, require, run
from support.recording import SAMPLED, build, wait_until
from support.traces import Frame, Trace, analyze

ANALYZE = BIN / "kiri-analyze"
COPY = Frame("memcpy", "libc.so.6", "/usr/lib/x86_64-linux-gnu/libc.so.6")
FRAME_START = b"\x28\xb5\x2f\xfd"


class Terminal:
    def __init__(self, folder):
        self.tmux = require("tmux"), "-S", folder / "socket", "-f", "/dev/null"
        run(*self.tmux, "new-session", "-d", "-x", 100, "-y", 24, "-c", folder,
            "env PS1='$ ' HISTFILE= bash --norc")
        self.pid = int(self.ask("pane_pid"))

    def ask(self, variable):
        return run(*self.tmux, "display-message", "-p", f"#{{{variable}}}").stdout.strip()

    def press(self, *keys):
        run(*self.tmux, "send-keys", *keys)

    def enter(self, line):
        self.press(line, "Enter")

    def expect(self, *patterns, without=None):
        deadline = time.monotonic() + 60
        while True:
            text = run(*self.tmux, "capture-pane", "-p").stdout
            if all(re.search(pattern, text) for pattern in patterns) and not (
                    without and without in text):
                return text
            assert time.monotonic() < deadline, text
            time.sleep(0.05)

    def expect_shell(self, status):
        wait_until(lambda: self.ask("pane_current_command") == "bash")
        self.enter("echo status $? $(stty -a | grep -ow -e -icanon -e -echo).")
        self.expect(rf"status {status} \.")
        assert [self.ask(mode) for mode in ("alternate_on", "cursor_flag", "wrap_flag")] == [*"011"]


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    run(*terminal.tmux, "kill-server")


@pytest.fixture
def seconds(tmp_path):
    """A trace in three pieces, of which the first ends within the second's first frame."""
    trace = Trace().sample(["main", "early", COPY], 1000).flush()
    trace.sample("main;late\x1b[2J", 3000).flush().sample("main;last", 500)
    content = trace.write(tmp_path / "whole.trace").read_bytes()
    starts = [match.start() for match in re.finditer(re.escape(FRAME_START), content)]
    return content[:starts[3] - 2], content[starts[3] - 2:starts[3]], content[starts[3]:]


@pytest.mark.parametrize("kind", ["file", "pipe"])
def test_it_follows_a_trace_and_its_keys(terminal, seconds, tmp_path, kind):
    path = tmp_path / "kiri.trace"
    os.mkfifo(path) if kind == "pipe" else path.touch()
    terminal.enter(f"{ANALYZE} --live" if kind == "file" else f"cat kiri.trace | {ANALYZE} --live")
    with path.open("wb", buffering=0) as file:
        for byte in seconds[0]:
            file.write(bytes([byte]))
        terminal.expect(r"100\.0%.*app.c:early", r"Live .*\[m mine]")
        terminal.press("a")
        terminal.expect(r"100\.0% +100\.0%.*libc.so.6:memcpy", r"\[a all]")
        file.write(seconds[1])
        terminal.expect(r"4,000 samples", r"75\.0%.*late\\x1b\[2J\n.*25\.0%.*memcpy")
        terminal.press("s")
        terminal.expect(r"FUNCTION\n.*app.c:main")
        terminal.press("m", "s", "r")
        terminal.expect(r"\n0 samples", without="early")
        file.write(seconds[2])
        terminal.expect(r"500 samples", r"100\.0%.*app.c:last", "Ended", without="!")
    terminal.press("q")
    terminal.expect_shell(0)
    terminal.expect("app.c:last", without="q quit")


def test_it_fits_the_terminal_as_that_changes(terminal, tmp_path):
    trace = Trace()
    for number in range(60):
        trace.sample(f"main;function_{number:02}_{'long' * 30}_end", 100 - number)
    terminal.enter(f"{ANALYZE} --live {trace.write(tmp_path / 'a.trace')}")
    assert "function_30" not in terminal.expect("function_10", "more functions", "q quit")
    run(*terminal.tmux, "resize-window", "-x", 70, "-y", 50)
    rows = terminal.expect("function_30.*_end", "more functions", "q quit").splitlines()
    assert rows[0].startswith("app on host") and "q quit" in rows[48]
    run(*terminal.tmux, "resize-window", "-x", 10, "-y", 2)
    terminal.expect("Ended", without="function")


def test_the_terminal_is_given_back_after_signals(terminal, seconds, tmp_path):
    (tmp_path / "kiri.trace").write_bytes(seconds[0])
    terminal.enter(f"{ANALYZE} --live")
    terminal.expect("q quit")
    terminal.press("C-z")
    terminal.expect_shell(128 + signal.SIGSTOP)
    terminal.enter("clear; fg")
    terminal.expect("q quit", "app.c:early")
    terminal.press("C-c")
    terminal.expect_shell(0)


def test_it_shows_a_recording_as_it_is_made(terminal, tmp_path):
    recorder = shlex.join(map(str, [SAMPLED, "-o", "-", "--", build("shares.c", tmp_path), 1000]))
    terminal.enter(f"{recorder} | {ANALYZE} --live")
    terminal.expect(r"shares:large.*\n.*shares:medium.*\n.*shares:small", "Live")
    terminal.press("C-c")
    terminal.expect_shell(0)


def test_what_it_cannot_show_is_refused(terminal, shares, tmp_path):
    assert "needs a terminal" in analyze("--live", shares, status=1).stderr
    for flags in ["-f", "json"], ["-o", "a"], ["--base", shares], [shares]:
        assert "--live" in analyze("--live", shares, *flags, status=2).stderr
    terminal.enter(f"echo a 1 | {ANALYZE} --live")
    terminal.expect("cannot read standard input")
    terminal.expect_shell(1)
