"""Waits for what another process does, and cleans up after it."""
import contextlib
import subprocess
import time


def eventually(condition, timeout=60):
    """The first true value of condition()."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def running(*command, **options):
    """A process that is killed at the end of the block, unless it has ended."""
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
