"""The shipped unit, unchanged, in a guest whose first process is systemd."""
from pathlib import Path

import pytest

from guest.machine import boot, kernel_image, make_initramfs
from support.programs import ROOT, require
from support.recording import SAMPLED, build, share
from support.traces import folded

pytestmark = pytest.mark.full

UNITS = {
    "sysinit.target": "[Unit]\n",
    "guest.service": "[Service]\nExecStart=/init\nStandardOutput=file:/dev/console\n",
    # The guest has no journal.
    "kiri-sampled.service.d/log.conf": "[Service]\nStandardOutput=append:/results/log\n",
    "kiri-sampled.service":
        (ROOT / "packaging/kiri-sampled.service.in").read_text().replace("@PREFIX@", ""),
}
FILES = {
    **{f"etc/systemd/system/{name}": text for name, text in UNITS.items()},
    "etc/os-release": "ID=guest\n",
    "etc/machine-id": "1" * 32 + "\n",
    "etc/default/kiri-sampled":
        "KIRI_OPTIONS=--all --frequency 499 --rotate 1m --keep 1G --on-rotate /bin/deliver\n",
    "var/tmp/.keep": "",
    "run/.keep": "",
}
HOOK = "#!/applets/sh\n/applets/grep CapEff /proc/self/status\n"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    for name, text in FILES.items():
        (folder / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "root" / name).write_text(text)
    (folder / "deliver").write_text(HOOK)
    (folder / "deliver").chmod(0o755)
    programs = [SAMPLED, build("shares.c", folder, "-g"), folder / "deliver",
                *map(require, ["/lib/systemd/systemd", "systemctl", "setpriv", "dd"])]
    initramfs = make_initramfs(folder, Path(__file__).with_name("service.sh"), programs)
    results = boot(kernel_image("linux-image-cloud-amd64"), initramfs, folder)
    assert (results / "result").read_text() == "success\n", (folder / "console").read_text()
    return results


def statuses(results, name):
    """The fields of /proc/PID/status, for each of the service's processes of that name."""
    each = [dict(line.split(":\t", 1) for line in path.read_text().splitlines())
            for path in results.glob("status.*")]
    return [status for status in each if status["Name"] == name]


def test_another_users_private_program_is_named(results):
    stacks = folded("--thread", "shares", results / "traces")
    for name, truth in ("large", 60), ("medium", 30), ("small", 10):
        assert share(stacks, "_start", "main", name) == pytest.approx(truth, abs=5)


def test_libraries_and_the_kernel_are_named(results):
    stacks = folded("--thread", "dd", results / "traces")
    assert share(stacks, "__libc_start_main", "vfs_read_[k]", "read_zero_[k]") > 60


def test_the_daemon_is_confined_and_its_hook_has_no_capabilities(results):
    [daemon] = statuses(results, "kiri-sampled")
    assert "0" not in daemon["Uid"].split() and daemon["Seccomp"] == "2"
    assert f"CapEff:\t{0:016}" in (results / "log").read_text()


def test_the_helpers_have_users_of_their_own_and_no_privileges(results):
    [daemon], helpers = statuses(results, "kiri-sampled"), statuses(results, "kiri-helper")
    assert len({daemon["Uid"], *(helper["Uid"] for helper in helpers)}) == 3
    for helper in helpers:
        assert helper["Uid"] == helper["Gid"] and "0" not in helper["Uid"].split()
        assert helper["CapPrm"] == helper["CapAmb"] == f"{0:016}"
        assert int(helper["Seccomp_filters"]) > int(daemon["Seccomp_filters"])
    assert "helper" not in (results / "log").read_text()
