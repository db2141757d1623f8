"""Both ways to get the profiler, each used away from the checkout."""
import re
from pathlib import Path

import pytest

from support.installation import make
from support.programs import ROOT, require, run
from support.recording import build

pytestmark = pytest.mark.full

# In a mount namespace: hides the checkout and any running systemd, and keeps changes in memory.
DISPOSABLE_SYSTEM = """
    mkdir layers && mount -t tmpfs tmpfs layers
    for folder in etc usr var; do
        mkdir layers/$folder layers/$folder.work
        mount -t overlay overlay /$folder \
            -o "lowerdir=/$folder,upperdir=$PWD/layers/$folder,workdir=$PWD/layers/$folder.work"
    done
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs "$0"
"""
FIRST_PROFILE = """
    kiri-sampled -- ./shares 5
    kiri-analyze --format folded >folded
    kiri-analyze --format html --output page.html
    kiri-fleet-load --version >version
"""


def run_in_disposable_system(folder, script):
    build("shares.c", folder)
    run("unshare", "--mount", "sh", "-euc", DISPOSABLE_SYSTEM + script, ROOT, cwd=folder,
        env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin"})


def check_first_profile(folder):
    counts = re.findall(r"^(.*) (\d+)$", (folder / "folded").read_text(), re.M)
    large = sum(int(count) for stack, count in counts if ";main;left;large" in stack)
    assert large / sum(int(count) for _, count in counts) == pytest.approx(0.6, abs=0.1)
    assert "large" in (folder / "page.html").read_text()
    assert re.fullmatch(r"kiri-fleet-load [\d.]+\n", (folder / "version").read_text())


@pytest.fixture(scope="module")
def package(make_here):
    return Path(make_here("deb").splitlines()[-1])


def test_the_package_installs_records_and_leaves_nothing_behind(tmp_path, package):
    (tmp_path / "kiri.deb").write_bytes(package.read_bytes())
    run_in_disposable_system(tmp_path, f"""
        rm -f /var/lib/man-db/auto-update  # indexing every manual takes long
        dpkg --install kiri.deb
        {FIRST_PROFILE}
        systemd-analyze verify --man=no kiri-sampled.service
        test -z "$(find /etc/systemd -name 'kiri*')"
        pkg-config --exists kiri
        ldconfig --print-cache | grep libkiri
        dpkg --purge kiri-profiler
        find layers/etc layers/usr -name '*kiri*' >left""")
    check_first_profile(tmp_path)
    assert not (tmp_path / "left").read_text()


def test_the_package_depends_on_each_library_that_it_loads(tmp_path, package):
    run("dpkg-deb", "--extract", package, tmp_path)
    headers = run("objdump", "--private-headers", *tmp_path.glob("usr/bin/*"),
                  *tmp_path.glob("usr/lib/*.so"), status=None).stdout
    libraries = set(re.findall(r"NEEDED +(\S+)", headers))
    assert {"libbpf.so.1", "libzstd.so.1"} <= libraries

    def field(name):
        return set(re.findall(r"(?:^|, )([\w.+-]+)", run("dpkg-deb", "-f", package, name).stdout))

    owners = run("dpkg", "--search", *(f"*/x86_64-linux-gnu/{name}" for name in libraries)).stdout
    assert field("Depends") == {line.split(":")[0] for line in owners.splitlines()}
    assert "python3" in field("Recommends")


def test_a_clone_builds_installs_and_records(tmp_path):
    # Under sudo, git refuses a repository of another user's unless its settings allow it.
    (tmp_path / ".gitconfig").write_text("[safe]\ndirectory = *\n")
    run(require("git"), "clone", ROOT.as_uri(), "clone", cwd=tmp_path, env={"HOME": str(tmp_path)})
    make(tmp_path / "clone", "deps")
    make(tmp_path / "clone", "install", "CFLAGS=-O0", f"DESTDIR={tmp_path}/stage")
    run_in_disposable_system(tmp_path, "cp -a stage/usr/local /usr; rm -r clone" + FIRST_PROFILE)
    check_first_profile(tmp_path)
