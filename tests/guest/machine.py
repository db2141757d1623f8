"""Boots a Debian kernel in QEMU, with software emulation and no network, and runs one script."""
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support.programs import CACHE, require, run
from support.recording import HELPER, SAMPLED

HERE = Path(__file__).parent

MACHINE = ["-cpu", "qemu64", "-m", "1024", "-nodefaults", "-nic", "none", "-display", "none",
           "-no-reboot"]
# The guest's clock counts instructions, 4 ns each, so a busy host costs it no timer ticks.
ONE_CPU = ["-accel", "tcg", "-icount", "shift=2,sleep=off", "-smp", "1"]
# Linux 6.1 cannot start a second CPU under such a clock.
TWO_CPUS = ["-accel", "tcg", "-smp", "2"]
KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable cryptomgr.notests"


def kernel_file(meta_package, name, member):
    """A file of the kernel that the meta-package stands for today: cached, and never installed."""
    depends = run(require("apt-cache"), "depends", meta_package).stdout
    package = re.search(r"Depends: (linux-image-\S+)", depends)[1]
    file = CACHE / "kernels" / package.replace("linux-image", name)
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            run("apt-get", "-qq", "download", package, cwd=folder, timeout=600)
            run("sh", "-c", 'dpkg-deb --fsys-tarfile ./*.deb | tar -xO --wildcards "$0" > file',
                member, cwd=folder)
            Path(folder, "file").rename(file)
    return file


def kernel_image(meta_package):
    return kernel_file(meta_package, "vmlinuz", "./boot/vmlinuz-*")


def install(root, program):
    """Copies a program into the guest's /bin, and its libraries to their usual places."""
    shutil.copy(program, root / "bin")
    if program == SAMPLED:
        install(root, HELPER)
    for library in re.findall(r"(/\S+) \(0x", run("ldd", program, status=None).stdout):
        copy = root / library.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def make_initramfs(folder, script, programs):
    root = folder / "root"
    (root / "bin").mkdir(parents=True)
    root.chmod(0o755)
    for program in [require("busybox"), *programs]:
        install(root, program)
    shutil.copy(HERE / "init.sh", root / "init")
    shutil.copy(script, root / "script")
    run("sh", "-c", 'find . | "$0" --quiet -o -H newc > ../initramfs', require("cpio"), cwd=root)
    return folder / "initramfs"


def boot(kernel, initramfs, folder, timeout=900, cpus=ONE_CPU):
    """Returns a folder with what the script left in /results."""
    console, archive = folder / "console", folder / "results.tar"
    try:
        run(require("qemu-system-x86_64"), *MACHINE, *cpus, "-kernel", kernel, "-initrd", initramfs,
            "-append", KERNEL_OPTIONS, "-serial", f"file:{console}", "-serial", f"file:{archive}",
            timeout=timeout)
        with tarfile.open(archive) as results:
            results.extractall(folder)
    except (subprocess.TimeoutExpired, tarfile.ReadError) as error:
        raise AssertionError(f"the guest did not finish:\n{console.read_text()}") from error
    return folder / "results"
