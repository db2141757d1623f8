"""Runs kiri-sampled or perf against a process, and measures what that cost."""
import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

from kiri_scripts import Failure, program

KIRI, PERF_DWARF, PERF_COMPRESSED = "kiri-sampled", "perf dwarf", "perf dwarf -z"
PERF_FLAGS = {"perf -g": ["-g"], PERF_DWARF: ["--call-graph", "dwarf"],
              PERF_COMPRESSED: ["--call-graph", "dwarf", "-z"]}
RECORDERS = [KIRI, *PERF_FLAGS]
WARM_UP_SECONDS = 1


class Recording(NamedTuple):
    path: Path
    launched: float  # by the wall clock
    cpu_seconds: float
    peak_mebibytes: float
    last_mebibytes: float  # proportional
    stop_seconds: float
    messages: str


def recorder_command(recorder: str, output: Path, frequency: int = 999) -> list[str]:
    """Lacks only its target."""
    output.unlink(missing_ok=True)
    if recorder == KIRI:
        return [program(KIRI), "-F", str(frequency), "-o", str(output)]
    return ["perf", "record", "--no-buildid-cache", "-e", "cpu-clock", "-F", str(frequency),
            "-o", str(output), *PERF_FLAGS[recorder]]


@contextlib.contextmanager
def working(command: Sequence[str]) -> Iterator[int]:
    """The pid of a workload that has warmed up."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(WARM_UP_SECONDS)
            if process.poll() is not None:
                raise Failure(f"{command[0]} ended at once")
            yield process.pid
        finally:
            process.kill()


def mebibytes(pid: int, file: str, field: str) -> float:
    """Of the process and its children, added up."""
    folder = Path(f"/proc/{pid}")
    own = re.findall(rf"\n{field}:\s*(\d+)", (folder / file).read_text())
    return sum(map(int, own)) / 1024 + sum(
        mebibytes(int(child), file, field)
        for children in folder.glob("task/*/children") for child in children.read_text().split())


@contextlib.contextmanager
def attached(recorder: str, pids: Sequence[int], output: Path, frequency: int,
             settling: float) -> Iterator[int]:
    """The pid of a recorder that has run for `settling` seconds."""
    command = [*recorder_command(recorder, output, frequency), "-p", ",".join(map(str, pids))]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            time.sleep(settling)
            yield process.pid
        finally:
            process.send_signal(signal.SIGINT)


def thread_seconds(pid: int) -> list[float]:
    """The CPU time of each thread, the first one first."""
    return [int(Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[0]) / 1e9
            for tid in sorted(map(int, os.listdir(f"/proc/{pid}/task")))]


def timer_interrupts(cpu: int) -> int:
    return int(re.findall(r"LOC:(.*)", Path("/proc/interrupts").read_text())[0].split()[cpu])


def attach(recorder: str, pids: Sequence[int], seconds: float, output: Path,
           frequency: int = 999, environment: dict[str, str] | None = None) -> Recording:
    """Records for so long, and stops the recorder as Ctrl-C does."""
    command = [*recorder_command(recorder, output, frequency), "-p", ",".join(map(str, pids))]
    launched = time.time()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True,
                          env={**os.environ, **(environment or {})}) as process:
        time.sleep(seconds)
        peak = mebibytes(process.pid, "status", "VmHWM")
        last = mebibytes(process.pid, "smaps_rollup", "Pss")
        interrupted = time.monotonic()
        os.kill(process.pid, signal.SIGINT)
        usage = os.wait4(process.pid, 0)[2]
        stop_seconds = time.monotonic() - interrupted
        messages = process.stderr.read() if process.stderr else ""
    if not output.exists():
        raise Failure(f"{recorder} failed: {messages}")
    return Recording(output, launched, usage.ru_utime + usage.ru_stime, peak, last, stop_seconds,
                     messages)


def summary(trace: Path) -> Any:
    command = [program("kiri-analyze"), "--format", "json", str(trace)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["summary"]


def elapsed(*command: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began
