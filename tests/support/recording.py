"""Builds programs whose profile is known, and records them with kiri-sampled."""
import contextlib
import os
import subprocess
import time
from pathlib import Path

from support.programs import BIN, ROOT, require, run

SAMPLED = BIN / "kiri-sampled"
HELPER = BIN / "kiri-helper"
CASES = ROOT / "tests" / "cases"
PLAIN = ("-O2", "-fomit-frame-pointer", "-pthread")


def build(source, folder, *flags, compiler="gcc", name=None):
    """Compiles a file of tests/cases, or any path, into `folder`. Later flags override -O2."""
    source = CASES / source
    program = Path(folder) / (name or source.stem)
    run(require(compiler), *PLAIN, f"-I{CASES}", "-o", program, source, *flags)
    return program


def record(folder, *arguments, name="kiri.trace", **options):
    """Runs kiri-sampled to its end in `folder`, and returns the trace."""
    trace = Path(folder) / name
    run(SAMPLED, "--output", trace, *arguments, cwd=folder, **options)
    return trace


@contextlib.contextmanager
def running(*command, **options):
    """A process that is killed, if it is still there, when the block ends."""
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


@contextlib.contextmanager
def recording(trace, *arguments, **options):
    """A kiri-sampled that has begun to sample; its standard error is a text pipe."""
    options.setdefault("stderr", subprocess.PIPE)
    with running(SAMPLED, "--output", trace, *arguments, text=True, **options) as daemon:
        wait_until(lambda: daemon.poll() is not None or os.path.exists(trace))
        assert daemon.poll() in (None, 0), daemon.stderr and daemon.stderr.read()
        yield daemon


def share(stacks, *names):
    """The percentage of folded samples whose stacks hold all these frames."""
    chosen = sum(count for stack, count in stacks.items() if set(names) <= set(stack.split(";")))
    return 100 * chosen / sum(stacks.values())
