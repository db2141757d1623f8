"""The library and scripts as another project gets them."""
import json
import os
import shutil
from pathlib import Path

import pytest

from support.programs import BIN, BUILD, ROOT, run

SOURCE = Path(__file__).with_name("threads_tool.c")
TEXT, FORMS = "東京都庁でＰＣ三千ゴミ", "東京/都/庁/で/PC/3000/ゴミ/\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was staged under DESTDIR and then moved into place."""
    stage, prefix = tmp_path_factory.mktemp("stage"), tmp_path_factory.mktemp("root") / "usr"
    run("make", "-s", "-C", ROOT, "install-tokenizer", f"BUILD={os.path.relpath(BUILD, ROOT)}",
        f"PREFIX={prefix}", f"DESTDIR={stage}", env={"PATH": os.environ["PATH"]})
    shutil.move(f"{stage}{prefix}", prefix)
    return prefix


def test_threads_share_a_dictionary(tiny):
    assert run(BUILD / "tests" / "tokenizer" / "threads_tool", tiny, TEXT).stdout == FORMS


@pytest.mark.unsanitized
@pytest.mark.parametrize("static", [[], ["--static"]], ids=["shared", "static"])
def test_a_program_builds_with_pkg_config_alone(prefix, tiny, tmp_path, static):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", *static, "kiri", env=environment).stdout.split()
    run("gcc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-DINSTALLED", "-pthread", *static,
        SOURCE, "-o", tmp_path / "user", *flags, cwd=tmp_path)
    result = run(tmp_path / "user", tiny, TEXT, env={"LD_LIBRARY_PATH": str(prefix / "lib")})
    assert result.stdout == FORMS


@pytest.mark.unsanitized
@pytest.mark.parametrize("library", ["libkiri.a", "libkiri.so"])
def test_only_the_headers_functions_are_exported(prefix, library):
    listing = run("nm", "--defined-only", "--extern-only", "-j", prefix / "lib" / library).stdout
    names = [name for name in listing.split() if not name.endswith(":")]
    header = (prefix / "include" / "kiri.h").read_text()
    assert names and all(name.startswith("kiri_") and f"{name}(" in header for name in names)


@pytest.mark.unsanitized
def test_installed_scripts_need_no_source_tree(prefix, tiny, tmp_path):
    for name in ("kiri-convert", "kiri-tokenize"):
        shutil.copy(BIN / name, prefix / "bin")
    shutil.copy(tiny, tmp_path / "small.kiri")
    options = {"env": {"PATH": "/usr/bin:/bin", "KIRI_CACHE": str(tmp_path)}, "cwd": tmp_path}
    fetch, generate = prefix / "bin" / "kiri-fetch-dictionary", prefix / "bin" / "kiri-gen-corpus"

    version = run(BIN / "kiri-convert", "--version").stdout.split()[1]
    assert run(fetch, "--version", **options).stdout == f"kiri-fetch-dictionary {version}\n"
    assert "already there" in run(fetch, "small", **options).stderr
    run(generate, "-", input="東。京。", **options)
    assert json.loads((tmp_path / "short.json").read_bytes()) == ["東。", "京。"]
