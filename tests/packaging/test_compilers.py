"""Builds with other compilers than the usual, and with libraries that will not do."""
import pytest

from support.installation import make
from support.programs import ROOT, run
from support.toolchains import newest_gcc, newest_native_clang


@pytest.mark.full
@pytest.mark.parametrize("name", ["newest gcc", "newest clang",
                                  pytest.param("clang", marks=pytest.mark.matrix)])
def test_everything_builds_without_a_warning(tmp_path, name):
    newest = {"newest gcc": newest_gcc, "newest clang": newest_native_clang}
    compiler = newest[name]() if name in newest else name
    make(ROOT, "all", f"BUILD={tmp_path}", f"CC={compiler}", "WERROR=1", "CFLAGS=-O0")
    assert run(tmp_path / "bin/kiri-sampled", "--version").stdout.startswith("kiri-sampled ")


def test_a_users_build_does_not_stop_at_a_warning(tmp_path):
    commands = run("make", "--dry-run", "all", f"BUILD={tmp_path}", "WERROR=", cwd=ROOT).stdout
    assert "-Wextra" in commands and "-Werror" not in commands and "bpftool" not in commands


def test_a_library_that_is_too_old_is_named_before_anything_is_built(tmp_path):
    (tmp_path / "bpf").mkdir()
    (tmp_path / "bpf/libbpf.h").write_text("#define LIBBPF_MAJOR_VERSION 0\n")
    failure = run("make", "all", f"BUILD={tmp_path}", f"CPPFLAGS=-I{tmp_path}", cwd=ROOT, status=2)
    assert "needs libbpf 1.0 or later, which is too old here" in failure.stderr
    assert not list(tmp_path.rglob("*.o"))
