"""scripts/fetch-dictionary without micromamba, against a loopback server laid out like GitHub."""
import hashlib
import http.server
import io
import json
import os
import sys
import threading
import zipfile

import pytest

from support.programs import ROOT, run
from support.sudachi_dictionary import DEFINITIONS, pack_dictionary
from support.tokenizer import tokenize, with_cache

SCRIPT = ROOT / "scripts" / "fetch-dictionary"
ARCHIVE = ("/WorksApplications/SudachiDict/releases/download/v20260116/"
           "sudachi-dictionary-20260116-{}.zip")
RESOURCE = "/WorksApplications/sudachi.rs/raw/v0.6.10/resources/{}"
RESOURCES = {name: text.encode() for name, text in DEFINITIONS.items()}

# Runs the script with the tiny resource files' checksums, and the loopback server as GitHub.
WITH_OUR_FILES = """
import json, runpy, sys
script, site, checksums, *sys.argv[1:] = sys.argv[1:]
sys.path.insert(0, script.rpartition("/")[0])
main = runpy.run_path(script)["main"]
main.__globals__["SHA256"].update(json.loads(checksums))
main.__globals__["GITHUB"] = site
main.__globals__["run_script"](main)
"""


def archive_of(edition, source):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"sudachi-dictionary-20260116/system_{edition}.dic", source)
        archive.writestr("sudachi-dictionary-20260116/LEGAL", "terms")
    return data.getvalue()


class Releases(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        # Like GitHub, which serves the bytes from elsewhere.
        moved = self.path.startswith("/moved")
        body = self.server.files.get(self.path.removeprefix("/moved")) if moved else b""
        if body is None:
            return self.send_error(404)
        self.send_response(200 if moved else 302)
        self.send_header("Location", f"/moved{self.path}")
        self.send_header("Content-Length", len(body) + (self.server.withheld if moved else 0))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def github():
    with http.server.HTTPServer(("127.0.0.1", 0), Releases) as server:
        server.url, server.withheld = f"http://127.0.0.1:{server.server_port}", 0
        server.files = {RESOURCE.format(name): data for name, data in RESOURCES.items()}
        for edition in ("small", "core"):
            server.files[ARCHIVE.format(edition)] = archive_of(edition, pack_dictionary())
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(github, folder, *arguments, known=RESOURCES, **options):
    checksums = {name: hashlib.sha256(data).hexdigest() for name, data in known.items()}
    environment = with_cache(folder / "cache", PATH=str(folder), no_proxy="127.0.0.1")
    return run(sys.executable, "-c", WITH_OUR_FILES, SCRIPT, github.url, json.dumps(checksums),
               *arguments, env=environment, **options).stderr


def test_an_edition_with_no_checksum_is_fetched_once_and_said_to_be_unverified(github, tmp_path):
    assert "no checksum is known for system_small.dic" in fetch(github, tmp_path, "small")
    assert sorted(os.listdir(tmp_path / "cache")) == ["small.LEGAL", "small.kiri"]
    assert "名詞" in tokenize("small", "東京\n", env=with_cache(tmp_path / "cache")).stdout
    github.files.clear()
    assert "already there" in fetch(github, tmp_path, "small")


def test_a_damaged_copy_is_replaced(github, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "small.kiri").write_text("rubbish")
    assert "wrote" in fetch(github, tmp_path, "small")


@pytest.mark.parametrize("micromamba", [None, "#!/bin/sh\nexit 1\n"])
def test_core_comes_from_github_if_micromamba_is_missing_or_fails(github, tmp_path, micromamba):
    if micromamba:
        (tmp_path / "micromamba").write_text(micromamba)
        (tmp_path / "micromamba").chmod(0o755)
    said = fetch(github, tmp_path, "core",
                 known={**RESOURCES, "system_core.dic": pack_dictionary()})
    assert "wrote" in said and "not verified" not in said


def test_a_mirror_is_held_to_the_real_checksums(github, tmp_path):
    said = run(SCRIPT, "core", "--mirror", github.url, status=1,
               env=with_cache(tmp_path, no_proxy="127.0.0.1")).stderr
    assert "char.def has the checksum" in said and not os.listdir(tmp_path)


@pytest.mark.parametrize("edition, archive, withheld, cause", [
    ("core", archive_of("core", pack_dictionary()), 0, "system_core.dic has the checksum"),
    ("small", None, 0, "404"),
    ("small", b"<html>", 0, "cannot unpack"),
    ("small", archive_of("other", b""), 0, "does not hold system_small.dic"),
    ("small", archive_of("small", b"SudachiBinaryDic"), 0, "V1 format"),
    ("small", b"", 10, "it ended after"),
], ids=["checksum", "missing", "not a zip", "other contents", "other format", "cut off"])
def test_a_bad_download_changes_nothing(github, tmp_path, edition, archive, withheld, cause):
    github.files[ARCHIVE.format(edition)], github.withheld = archive, withheld
    earlier = tmp_path / "cache" / f"{edition}.kiri"
    earlier.parent.mkdir()
    earlier.write_text("earlier")
    said = fetch(github, tmp_path, edition, "--force", status=1)
    assert cause in said and "Traceback" not in said
    assert list(earlier.parent.iterdir()) == [earlier] and earlier.read_text() == "earlier"
