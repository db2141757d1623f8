"""Follows the walkthroughs as a reader would. In their excerpts, "..." stands for any text."""
import os
import re

import pytest

from support.programs import BIN, ROOT, require, run

STEP = re.compile(r"^    \$ (?P<command>.*)\n(?P<shown>(?:    (?!\$).*\n)*)"
                  r"|^```diff\n(?P<diff>(?:[-+].*\n)+)", re.M)


def apply_cure(diff, source):
    text = source.read_text(encoding="utf-8")
    hunks = re.findall(r"^-(.*\n)((?:\+.*\n)+)", diff, re.M)
    assert hunks
    for old, new in hunks:
        assert text.count(old) == 1
        text = text.replace(old, re.sub(r"^\+", "", new, flags=re.M))
    source.write_text(text, encoding="utf-8")


@pytest.mark.full
@pytest.mark.parametrize("language, cured", [("elixir", "spelling.exs"), ("agda", "Foo.agda")])
def test_walkthrough(tmp_path, language, cured):
    require(language)
    for folder in "docs", "tests":
        (tmp_path / folder).symlink_to(ROOT / folder)
    steps = list(STEP.finditer((ROOT / f"docs/walkthrough-{language}.md").read_text("utf-8")))
    assert len(steps) > 6
    for step in steps:
        if step["diff"]:
            apply_cure(step["diff"], tmp_path / cured)
            continue
        printed = run("sh", "-c", step["command"].removeprefix("sudo "), cwd=tmp_path,
                      env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}).stdout
        for line in step["shown"].splitlines():
            pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
            assert re.search(pattern, printed), f"{line}\n{printed}"
