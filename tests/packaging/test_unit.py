"""The systemd unit."""
import os
import re
from pathlib import Path

import pytest

from support.programs import require, run
from support.recording import build, running, share, wait_until
from support.traces import folded

pytestmark = pytest.mark.unsanitized
SERVICE_USER, TARGET_USER = 61234, 61235


@pytest.fixture
def unit(prefix):
    return prefix / "lib/systemd/system/kiri-sampled.service"


def test_systemd_accepts_it_and_finds_it_hardened(prefix, unit):
    result = run(require("systemd-analyze"), "verify", unit,
                 env={**os.environ, "MANPATH": f"{prefix}/share/man"})
    assert "kiri" not in result.stdout + result.stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=35", unit)


def test_its_capabilities_suffice_for_another_users_deleted_program(prefix, unit, tmp_path):
    granted, bound = re.findall(r"^(?:AmbientCapabilities|CapabilityBoundingSet)=(.*)",
                                unit.read_text(), re.M)
    assert granted == bound
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2:
        granted = granted.removesuffix(" CAP_SYS_ADMIN")  # which would stand in for several
    capabilities = "-all," + granted.lower().replace("cap_", "+").replace(" ", ",")

    program = build("shares.c", tmp_path)
    program.chmod(0o700)
    os.chown(program, TARGET_USER, TARGET_USER)
    os.chown(tmp_path, SERVICE_USER, SERVICE_USER)
    tmp_path.chmod(0o755)
    hook = prefix / "show-capabilities"
    hook.write_text("#!/bin/sh\ngrep CapEff /proc/self/status\n")
    hook.chmod(0o755)

    def as_user(user):
        return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--no-new-privs"]

    with running(*as_user(TARGET_USER), "./shares", 10000, cwd=tmp_path) as target:
        wait_until(lambda: os.readlink(f"/proc/{target.pid}/exe") == str(program))
        program.unlink()
        try:
            log = run(*as_user(SERVICE_USER), f"--bounding-set={capabilities}",
                      f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}",
                      prefix / "bin/kiri-sampled", "--pid", target.pid, "--duration", "1s",
                      "--rotate", "1m", "--on-rotate", hook, cwd=tmp_path).stderr
        finally:
            hook.unlink()
    stacks = folded(tmp_path / "kiri-traces")
    assert share(stacks, "main") > 95 and share(stacks, "large") > 30
    assert "BPF" not in log and f"CapEff:\t{0:016}" in log
