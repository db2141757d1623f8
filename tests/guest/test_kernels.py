"""Records on Debian's kernels, and under kernel settings that no test may change on its host."""
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guest.machine import TWO_CPUS, boot, kernel_image, make_initramfs
from support.delays import bare, waits
from support.installation import make
from support.programs import BUILD, ROOT, require
from support.recording import HELPER, SAMPLED, build, share
from support.tables import Figures, read_tables
from support.toolchains import newest_clang
from support.traces import analyze, by_name, folded, profile

pytestmark = pytest.mark.full

WAKERS = {("post_entry", "lock"): "hold_ledger", ("give_up", "lock"): "-",
          ("read_socket", "network or pipe"): "feed_socket",
          ("touch_page", "page fault"): "supply_page"}
KERNELS = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}
KERNEL_LUMP = "[kernel, not sampled]"


class Results:
    """What steps.sh left behind."""

    def __init__(self, folder):
        self.folder = folder

    def text(self, name):
        return (self.folder / name).read_text()

    def trace(self, step, through_bpf=True):
        log = self.text(f"{step}.log")
        assert self.text(f"{step}.status") == "0\n", log
        assert ("without BPF" not in log) == through_bpf, log
        return self.folder / f"{step}.trace"

    def failure(self, step):
        assert self.text(f"{step}.status") == "1\n"
        assert not (self.folder / f"{step}.trace").exists()
        return self.text(f"{step}.log")


@pytest.fixture(scope="module")
def boots(tmp_path_factory):
    """Both kernels run at once."""
    folder = tmp_path_factory.mktemp("guest")
    cases = [build(case, folder, "-g") for case in ("shares.c", "sleeper.c", "calls.c")]
    cases += [build("deep_stacks.c", folder), build("reasons.c", folder),
              build("narrow.c", folder, "-m32", "-nostdlib", "-static")]
    initramfs = make_initramfs(folder, Path(__file__).with_name("steps.sh"),
                               [SAMPLED, *cases, *map(require, ["setpriv", "dd", "sleep"])])
    with ThreadPoolExecutor() as pool:
        return {version: pool.submit(boot, kernel_image(package), initramfs,
                                     tmp_path_factory.mktemp("kernel"))
                for version, package in KERNELS.items()}


@pytest.fixture(params=KERNELS)
def guest(request, boots):
    results = Results(boots[request.param].result())
    assert results.text("release").startswith(f"{request.param}.")
    return results


def assert_known_shares(trace):
    stacks = folded("--thread", "shares", trace)
    for name, truth in ("large", 60), ("medium", 30), ("small", 10):
        assert share(stacks, "_start", "main", name) == pytest.approx(truth, abs=5)


def assert_kernel_frames(trace):
    stacks = folded("--thread", "dd", "--time", "cpu", trace)
    assert share(stacks, "__libc_start_main", "vfs_read_[k]", "read_zero_[k]") > 60


def by_process(trace):
    """{(name, pid): folded stacks}"""
    processes = {}
    for stack, count in folded("--group", "process", trace).items():
        name, pid, frames = re.fullmatch(r"(.*?) \(pid (\d+)\);(.*)", stack).groups()
        processes.setdefault((name, int(pid)), {})[frames] = count
    return processes


def test_known_shares_with_whole_stacks_and_kernel_frames(guest):
    trace = guest.trace("shares")
    assert_known_shares(trace)
    assert_kernel_frames(trace)
    assert profile(trace)["summary"]["lost"] == 0


def test_calls_and_tables(guest):
    trace = guest.trace("counts")
    assert read_tables(trace)["calls.c:cost/2"].whole == Figures(8000, 7300, 700)
    assert any(table.kinds[:1] == ["C string"] for table in read_tables(trace).values())
    counts = analyze("--format", "cprof", trace).stdout
    assert "row: 4\n" in counts and "column: 4\n" in counts
    assert share(folded(trace), "[truncated]") < 20


def test_waiting_time(guest):
    trace = guest.trace("wall")
    stacks = folded("--thread", "sleeper", trace)
    assert share(stacks, "main", "waiting") == pytest.approx(75, abs=10)
    assert share(stacks, "main", "working") == pytest.approx(25, abs=10)
    blocked_throughout = profile("--thread", "sleep", trace)["summary"]["selected"]
    assert blocked_throughout["waiting"] == pytest.approx(1e9, rel=0.1)


def test_reasons_locks_and_wakers(guest):
    rows = waits(guest.trace("reasons"))
    assert rows["post_entry", "lock"]["LOCK"] == "ledger_lock"
    assert {wait: bare(rows[wait]["WOKEN BY"]) for wait in WAKERS} == WAKERS


def test_a_cgroup_holds_those_who_join_it_and_no_others(guest):
    processes = by_process(guest.trace("cgroup"))
    assert {name for name, _ in processes} - {"sh"} == {"shares"}
    stacks, = (stacks for (name, _), stacks in processes.items() if name == "shares")
    assert share(stacks, "_start", "main") > 85


def test_all_follows_processes_that_come_and_go(guest):
    processes = by_process(guest.trace("all"))
    pids = guest.text("all.pids").split()
    assert len(pids) == 3
    for pid in pids:
        stacks = processes["shares", int(pid)]
        assert sum(stacks.values()) == pytest.approx(105, abs=25)
        assert share(stacks, "_start", "main", "large") == pytest.approx(60, abs=10)


def test_all_shows_kernel_threads_and_no_idle_time(guest):
    processes = by_process(guest.trace("all"))
    workers = [stack.split(";") for (name, _), stacks in processes.items()
               if name.startswith("kworker") for stack in stacks]
    assert any("worker_thread_[k]" in frames for frames in workers)
    assert all(frame.endswith("_[k]") for frames in workers for frame in frames)
    assert all(pid for _, pid in processes)


@pytest.mark.parametrize("step", ["forbidden", "forbidden_with_capabilities"])
def test_debians_default_is_named(guest, step):
    assert "kernel.perf_event_paranoid is 3" in guest.failure(step)


def test_without_privilege_kernel_time_is_one_lump(guest):
    trace = guest.trace("unprivileged", through_bpf=False)
    assert_known_shares(trace)
    assert share(folded("--thread", "dd", trace), KERNEL_LUMP) > 60


def test_two_capabilities_replace_root_though_kernel_addresses_are_hidden(guest):
    trace = guest.trace("capabilities")
    assert_kernel_frames(trace)
    asleep = profile("--thread", "sleep", trace)["summary"]["selected"]
    assert asleep["waiting"] == pytest.approx(0.2e9, rel=0.25)


def test_throttled_ticks_are_counted_as_lost(guest):
    trace = guest.trace("throttled")
    summary = profile(trace)["summary"]
    assert summary["lost"] > 2 * summary["recorded"]["samples"]
    assert summary["lost"] + summary["recorded"]["samples"] == pytest.approx(0.42 * 2000, rel=0.25)
    assert "throttled" in " ".join(summary["warnings"])


def test_time_over_a_cgroups_quota_is_told_from_waiting_for_a_cpu(guest):
    functions = by_name(profile("--thread", "shares", guest.trace("quota")))
    kernels = int(re.search(r"throttled_usec (\d+)", guest.text("quota.stat"))[1]) * 1000
    assert functions["[throttled by its cgroup]"]["own"]["time"] == \
        pytest.approx(2 * kernels, rel=0.15)
    # The two share one CPU, so each waits while the other works for 0.2 s.
    assert functions["[waiting for a CPU]"]["own"]["time"] > 0.8 * 2 * 0.2e9


def test_a_stack_that_is_sent_in_parts_is_whole(guest):
    stacks = folded("--thread", "deep_stacks", guest.trace("deep"))
    assert share(stacks, "_start", "main", "large_frame", "deep") > 35
    assert share(stacks, "[truncated]") == 0


@pytest.mark.parametrize("step", ["narrow", "narrow_unprivileged"])
def test_a_32_bit_program_is_truncated_with_the_reason(guest, step):
    trace = guest.trace(step, through_bpf=step == "narrow")
    assert share(folded(trace), "[truncated]", "inner") > 80
    assert "narrow is a 32-bit program" in " ".join(profile(trace)["summary"]["warnings"])


@pytest.mark.parametrize("version", ["6.1", pytest.param("6.12", marks=pytest.mark.matrix)])
def test_a_cpu_that_comes_online_is_sampled(tmp_path, version):
    initramfs = make_initramfs(tmp_path, Path(__file__).with_name("hotplug.sh"),
                               [SAMPLED, build("shares.c", tmp_path), require("setpriv")])
    guest = Results(boot(kernel_image(KERNELS[version]), initramfs, tmp_path, cpus=TWO_CPUS))
    for step in "returned", "added", "unprivileged":
        trace = guest.trace(step, through_bpf=step != "unprivileged")
        stacks = folded(trace)
        periods = sum(stacks.values()) * share(stacks, "_start", "main", "left") / 100
        # This guest's clock runs on while a busy host holds it up, and ticks are missed.
        assert periods > 0.14 * 299, step
    assert not re.findall(r"WARNING:.*|BUG:.*", guest.text("dmesg"))


def test_what_the_newest_clang_builds_is_loaded(tmp_path):
    """The other tests run what Debian's builds, which on Debian 12 is the oldest that will do."""
    shutil.copytree(BUILD / "obj", tmp_path / "obj")
    make(ROOT, f"BUILD={tmp_path}", f"BPF_CLANG={newest_clang()}", "WERROR=1",
         tmp_path / "bin/kiri-sampled")
    initramfs = make_initramfs(
        tmp_path, Path(__file__).with_name("loading.sh"),
        [tmp_path / "bin/kiri-sampled", HELPER, build("shares.c", tmp_path),
         build("calls.c", tmp_path, "-g")])
    folders = [Path(tempfile.mkdtemp(dir=tmp_path)) for _ in KERNELS]
    with ThreadPoolExecutor() as pool:
        for guest in map(Results, pool.map(boot, map(kernel_image, KERNELS.values()),
                                           [initramfs] * len(KERNELS), folders)):
            for step in "everything", "cgroup", "all":
                guest.trace(step)
            assert share(folded(guest.trace("plain")), "_start", "main", "large") > 50


def test_the_kernel_has_no_complaint(guest):
    assert not re.findall(r"WARNING:.*|BUG:.*|segfault.*", guest.text("dmesg"))
