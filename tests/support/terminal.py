"""Runs kiri-analyze with a terminal as its output."""
import fcntl
import os
import pty
import struct
import subprocess
import termios

import pytest

from support.programs import BIN


def on_terminal(*arguments, width, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    process = subprocess.Popen([BIN / "kiri-analyze", *arguments], stdout=theirs,
                               env={"TERM": "xterm", **environment})
    os.close(theirs)
    output = b""
    with pytest.raises(OSError):
        while True:
            output += os.read(ours, 65536)
    os.close(ours)
    assert process.wait() == 0
    return output.decode().replace("\r", "")
