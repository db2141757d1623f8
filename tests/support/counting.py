"""Programs that get patched by --calls, and what a trace says of their calls."""
import contextlib
import re
import signal
import subprocess
from pathlib import Path

from support.programs import ROOT
from support.recording import build, recording, running
from support.traces import profile

PROGRAMS = ROOT / "tests" / "daemon" / "instruments" / "calls" / "programs"


def build_program(source, folder, *flags, **options):
    return build(PROGRAMS / source, folder, "-g", "-D_GNU_SOURCE", *flags, **options)


def build_plugin(folder, name, factor):
    return build_program("plugin.c", folder, "-shared", "-fPIC", f"-DNAME={name}",
                         f"-DFACTOR={factor}", name=f"{name}.so")


@contextlib.contextmanager
def ready(*command, **options):
    """A running program that has said "ready"."""
    with running(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                 **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def ask(process, line=""):
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline().strip()


def finish(process):
    process.stdin.close()
    assert process.wait(60) == 0


@contextlib.contextmanager
def counting(trace, process, *flags):
    """Counts calls during the block. Afterwards the daemon's `messages` are its standard error."""
    Path(trace).unlink(missing_ok=True)
    with recording(trace, "--pid", process.pid, *(flags or ["--calls"])) as daemon:
        yield daemon
        daemon.send_signal(signal.SIGINT)
        daemon.messages = daemon.communicate(timeout=60)[1]
        assert daemon.returncode == 0, daemon.messages


class Counts:
    def __init__(self, trace):
        report = profile(trace, "--no-inline")
        names = {function["id"]: function["name"] for function in report["functions"]}
        # Of namesakes, as the loader's _start and the program's, one that --calls covered wins.
        ranked = sorted(report["functions"], key=lambda function: function["calls"] is not None
                        or function["not_counted"] is not None)
        self.functions = {function["name"]: function for function in ranked}
        self.calls = {name: function["calls"] for name, function in self.functions.items()}
        self.edges = {(names.get(edge["caller"]), names[edge["callee"]]): edge["calls"]
                      for edge in report["edges"] if edge["calls"]}
        self.summary = report["summary"]
        self.all = report["functions"]

    def total(self, part):
        """Of all functions with that in their names, as the instances of a generic one."""
        return sum(function["calls"] or 0 for function in self.all if part in function["name"])

    def refusal(self, name):
        assert self.calls[name] is None
        return self.functions[name]["not_counted"]


def mappings(pid):
    return [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def changed_files(pid):
    """The files whose code in memory is not what they hold."""
    changed = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, access, offset, _, inode, *path in mappings(pid):
            if access == "r-xp" and inode != "0":
                start, end = (int(address, 16) for address in span.split("-"))
                original = Path(path[0]).read_bytes()[int(offset, 16):][:end - start]
                memory.seek(start)
                try:
                    is_same = memory.read(len(original)) == original
                except OSError:  # a copy that has been unmapped meanwhile
                    is_same = False
                if not is_same:
                    changed.add(Path(path[0]).name)
    return changed


def arenas(pid):
    """Each has a private page, which unlike a program's own memory is wiped in a child."""
    return len(re.findall(r"^VmFlags:.* wf", Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE))
