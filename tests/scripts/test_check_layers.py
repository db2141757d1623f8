"""The lint that keeps the folders in layers."""
import pytest

from support.programs import ROOT, run


def check(folder, includes):
    """Checks a tree in which each file includes one header, and returns the complaints."""
    for name in [*includes, *includes.values()]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f'#include "{includes[name]}"\n' if name in includes else "")
    result = run(ROOT / "scripts/check-layers", *includes, cwd=folder, status=None)
    assert result.returncode == bool(result.stderr)
    return result.stderr.splitlines()


def test_earlier_layers_and_subfolders_pass(tmp_path):
    assert check(tmp_path, {"daemon/main.c": "daemon/runtimes/new/a.h",
                            "daemon/runtimes/new/a.h": "daemon/runtimes/b.h",
                            "daemon/runtimes/b.h": "lib/base/c.h"}) == []


@pytest.mark.parametrize("file, header", [
    ("daemon/runtimes/new/a.c", "daemon/output/recorder.h"),
    ("daemon/source/a.c", "daemon/options.h"),
    ("analyzer/model/a.c", "objects/symbols.h"),
    ("tokenizer/input/a.c", "lib/trace/reader.h")])
def test_a_later_layer_or_another_programs_is_refused(tmp_path, file, header):
    [complaint] = check(tmp_path, {file: header})
    assert complaint.startswith(f"{file}:1: includes {header}, but")


def test_a_cycle_within_a_layer_is_refused(tmp_path):
    complaints = check(tmp_path, {"objects/a/x.c": "objects/b/y.h", "objects/b/y.c": "objects/z.h",
                                  "objects/z.c": "objects/a/x.h"})
    assert sorted(line.split(":")[0] for line in complaints) == [
        "objects/a/x.c", "objects/b/y.c", "objects/z.c"]


def test_a_new_top_folder_must_be_placed(tmp_path):
    assert "in no layer" in check(tmp_path, {"new/a.c": "lib/base/c.h"})[0]
