"""Threads, children and code that come and go are named as they were at that moment."""
import os
import shutil
import signal
import subprocess
import time

import pytest

from support.programs import run
from support.recording import SAMPLED, build, record, recording, running, share, wait_until
from support.traces import folded, profile

pytestmark = pytest.mark.slow


def build_plugins(source, folder):
    for name in ("first", "second"):
        build(source, folder, "-shared", "-fPIC", f"-DNAME={name}", name=f"{name}.so")


def test_two_libraries_at_one_address(case, tmp_path):
    build_plugins("plugins.c", tmp_path)
    stacks = folded(record(tmp_path, "--", case("plugins")))
    assert share(stacks, "main", "first") == pytest.approx(50, abs=3)
    assert share(stacks, "main", "second") == pytest.approx(50, abs=3)


@pytest.mark.parametrize("kind", ["forks", "execs"])
def test_children_that_live_20_ms(case, tmp_path, kind):
    trace = record(tmp_path, "--", case("churn"), kind, 30)
    summary = profile(trace)["summary"]
    assert summary["processes"] >= 30 and summary["lost"] == 0
    assert summary["truncated"]["samples"] <= 3
    assert share(folded(trace), "_start", "main", "briefly") > 85


def test_children_born_after_attach_are_followed_and_strangers_are_not(case, tmp_path):
    with running(case("shares"), 100), running(case("churn"), "execs", 20, 1) as parent:
        stacks = folded(record(tmp_path, "--pid", parent.pid))
    assert share(stacks, "briefly") > 85
    assert share(stacks, "large") == 0


def test_several_pids(case, tmp_path):
    with running(case("shares"), 100) as one, running(case("churn"), "threads", 999) as other:
        report = profile(record(tmp_path, "--pid", f"{one.pid},{other.pid}", "-d", "0.5s"))
    assert {thread["pid"] for thread in report["threads"]} == {one.pid, other.pid}


def test_short_lived_threads_have_the_names_they_took(case, tmp_path):
    trace = record(tmp_path, "--", case("churn"), "threads", 40)
    usual, rare = (sum(folded(trace, "--thread", name).values()) for name in ("usual", "rare"))
    assert rare / (usual + rare) == pytest.approx(0.25, abs=0.04)


@pytest.mark.parametrize("delay", [0.5, 1.3], ids=["main leaves later", "main has left"])
def test_a_main_thread_that_leaves_first(case, tmp_path, delay):
    with running(case("threads")) as target:
        time.sleep(delay)
        trace = record(tmp_path, "--pid", target.pid, "-d", 2.2 - delay)
    stacks = folded(trace)
    assert share(stacks, "early") > 20 and share(stacks, "late") > 10
    assert share(stacks, "early") + share(stacks, "late") > 98


def test_exec_from_a_thread_that_is_not_the_main_one(case, tmp_path):
    source = tmp_path / "exec.c"
    source.write_text("#include <pthread.h>\n#include <unistd.h>\n"
                      "static void *run(void *words) { execv(*(char **)words, words); return 0; }\n"
                      "int main(int count, char **words) { pthread_t thread;\n"
                      "pthread_create(&thread, 0, run, words + 1); pause(); }\n")
    trace = record(tmp_path, "--", build(source, tmp_path), case("shares"), 2)
    assert share(folded(trace), "_start", "main", "large") == pytest.approx(60, abs=5)


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_binary_that_goes_away(case, tmp_path, fate, moment):
    program = shutil.copy(case("shares"), tmp_path / "program")

    def change():
        os.unlink(program)
        if fate == "replaced":
            shutil.copy(case("churn"), program)

    with running(program, 100) as target:
        if moment == "before":
            change()
        with recording(tmp_path / "t", "--pid", target.pid, "-d", "0.5s") as daemon:
            if moment == "after":
                change()
            assert daemon.wait(30) == 0
    stacks = folded(tmp_path / "t")
    assert sum(share(stacks, "main", name) for name in ("large", "medium", "small")) > 98


def test_one_path_that_holds_different_programs_in_turn(case, tmp_path):
    # Code that is overwritten before it has been named stays unnamed, as the next test shows.
    script = (f"for i in 1 2; do cp {case('shares')} p; ./p 1; sleep 0.7; "
              f"cp {case('churn')} p; ./p forks 10; sleep 0.7; done")
    stacks = folded(record(tmp_path, "--", "sh", "-c", script))
    assert share(stacks, "main", "briefly") == pytest.approx(50, abs=8)
    assert share(stacks, "main", "large") == pytest.approx(30, abs=5)


def test_a_program_replaced_before_the_daemon_looked_gets_no_wrong_names(case, tmp_path):
    shutil.copy(case("shares"), tmp_path / "p")
    script = f"read go; ./p 1; cp {case('churn')} p; echo done; read end"
    with running("sh", "-c", script, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 bufsize=0) as shell, recording(tmp_path / "t", "--pid", shell.pid) as daemon:
        daemon.send_signal(signal.SIGSTOP)
        shell.stdin.write(b"\n")
        shell.stdout.readline()
        daemon.send_signal(signal.SIGCONT)
        shell.stdin.close()
        assert daemon.wait(30) == 0
    report = profile(tmp_path / "t")
    assert {f["kind"] for f in report["functions"] if f["object"] == str(tmp_path / "p")} == \
        {"unnamed"}
    assert report["summary"]["unnamed"]["samples"] > 100


def test_lost_mapping_events_give_no_wrong_names(case, tmp_path):
    build_plugins("brief_plugin.c", tmp_path)
    with running(case("remap_flood"), cwd=tmp_path, stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with recording(tmp_path / "t", "--pid", target.pid) as daemon:
            time.sleep(0.2)
            daemon.send_signal(signal.SIGSTOP)
            target.send_signal(signal.SIGUSR1)
            target.stdout.readline()
            daemon.send_signal(signal.SIGCONT)
            assert daemon.wait(30) == 0
    stacks = folded(tmp_path / "t")
    assert share(stacks, "first") == share(stacks, "before_swap", "first") > 0
    assert share(stacks, "after_swap", "second") > 30
    assert profile(tmp_path / "t")["summary"]["lost"] >= 80


NAMESPACES = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")


def only_child(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return int(children.read() or 0)


@pytest.mark.parametrize("filesystem", ["tmpfs", "overlay"])
def test_a_target_in_a_container(case, tmp_path, filesystem):
    """The same path holds another program outside."""
    inside, layers = tmp_path / "app", tmp_path / "layers"
    inside.mkdir()
    layers.mkdir()
    shutil.copy(case("churn"), inside / "p")
    mount = {"tmpfs": f"mount --bind lower {inside}",
             "overlay": f"mount -t overlay -o lowerdir=lower:{inside} none {inside}"}[filesystem]
    script = (f"mount -t tmpfs none {layers} && cd {layers} && mkdir lower && "
              f"cp {case('shares')} lower/p && {mount} && echo && {inside}/p 1 && "
              f"exec {inside}/p 100")
    with running(*NAMESPACES, "sh", "-c", script, stdout=subprocess.PIPE) as container:
        if not container.stdout.readline():
            pytest.skip(f"cannot mount {filesystem}")
        pid = only_child(container.pid)
        trace = record(tmp_path, "--pid", pid, "-d", "1s")
    assert share(folded(trace), "main", "large") > 40
    assert pid in {thread["pid"] for thread in profile(trace)["threads"]}


def test_daemon_and_target_in_one_container(case, tmp_path):
    script = f"{case('churn')} execs 20 1 & echo $!; exec {SAMPLED} --pid $!"
    pid = int(run(*NAMESPACES, "sh", "-c", script, cwd=tmp_path).stdout)
    trace = tmp_path / "kiri.trace"
    assert share(folded(trace), "main", "briefly") > 85
    assert all(pid <= thread["pid"] < 100 for thread in profile(trace)["threads"])


def test_a_target_in_a_container_inside_the_daemons(case, tmp_path):
    run(*NAMESPACES, SAMPLED, "--", *NAMESPACES, case("shares"), 2, cwd=tmp_path)
    report = profile(tmp_path / "kiri.trace")
    assert all(1 < thread["pid"] < 20 for thread in report["threads"])
    assert share(folded(tmp_path / "kiri.trace"), "main", "large") > 50


def test_a_proc_of_another_namespace_is_refused(tmp_path):
    result = run("unshare", "--pid", "--fork", SAMPLED, "--", "true", cwd=tmp_path, status=1)
    assert "--mount-proc" in result.stderr


def test_descriptors_are_closed_after_churn(tmp_path):
    def descriptors():
        return len(os.listdir(f"/proc/{daemon.pid}/fd"))

    script = "read go; for i in $(seq 200); do /bin/true; done; echo; read end"
    with running("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 bufsize=0) as shell, recording(tmp_path / "t", "--pid", shell.pid) as daemon:
        before = descriptors()
        shell.stdin.write(b"\n")
        shell.stdout.readline()
        wait_until(lambda: descriptors() <= before + 40)
