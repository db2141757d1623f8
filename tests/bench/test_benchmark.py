"""kiri-bench, and the corpora that scripts/gen-corpus writes for it."""
import gzip
import json
import re

import pytest

from support.programs import BIN, ROOT, run
from support.tokenizer import with_cache

GENERATE = ROOT / "scripts" / "gen-corpus"


def bench(*arguments, **options):
    """The numbers in each row of the report, by the row's name."""
    rows = run(BIN / "kiri-bench", *arguments, **options).stdout.replace(",", "").splitlines()
    return {row.split()[0]: re.findall(r"\b[0-9a-f.]*\d[0-9a-f]*\b", row) for row in rows}


def test_counts_are_of_one_pass_and_rates_are_in_proportion(workload):
    report = bench(*workload, "--passes", 50)
    counts = [int(report[row][0]) for row in ("passes", "texts", "characters", "tokens")]
    assert counts == [50, 4, 19, 9]
    assert int(report["tokens"][1]) / int(report["texts"][1]) == pytest.approx(9 / 4, rel=0.01)


def test_limit_and_seconds(workload):
    report = bench(*workload, "--limit", 2, "--seconds", 0.05)
    assert report["tokens"][0] == "7" and int(report["passes"][0]) > 1
    assert bench(*workload, "--limit", 99, "--seconds", 0)["passes"][0] == "1"


def test_the_checksum_follows_the_tokens_alone(workload):
    def checksum(*arguments):
        return bench(*workload, "--passes", 1, *arguments)["checksum"][0]

    assert checksum() == checksum("--passes", 3)
    assert len({checksum(), checksum("--mode", "A"), checksum("--limit", 1)}) == 3


def test_a_text_past_the_limit_in_a_file_with_a_byte_order_mark(workload, tmp_path):
    (tmp_path / "long.json").write_text("\ufeff" + json.dumps(["東京。" * 20000]) + "\r\n")
    report = bench(*workload, "--corpus", "long", "--passes", 1, env=with_cache(tmp_path))
    assert report["tokens"][0] == "40000"


@pytest.mark.parametrize("contents", ["東京。\n[京都]", "\ufeff東京。\r\n\r\n[京都]\r\n"])
def test_plain_text_counts_as_its_lines_in_json(workload, tmp_path, contents):
    (tmp_path / "lines.txt").write_bytes(contents.encode())
    (tmp_path / "lines.json").write_text(json.dumps(["東京。", "[京都]"]))
    plain, listed = (bench(*workload, "--corpus", tmp_path / name, "--passes", 1)
                     for name in ("lines.txt", "lines.json"))
    for row in "texts", "characters", "tokens":
        assert plain[row][0] == listed[row][0] != "0"


@pytest.mark.parametrize("contents, cause", [
    (None, "gen-corpus"), ("", "as JSON"), ("東京\n", "for plain text"),
    ("[]", "one or more strings"),
    ('{"a": "b"}', "array"), ('["a", 1]', "item 2 is not a string")])
def test_a_bad_corpus_is_named(workload, tmp_path, contents, cause):
    if contents is not None:
        (tmp_path / "bad.json").write_text(contents)
    said = run(BIN / "kiri-bench", *workload, "--corpus", tmp_path / "bad.json", status=1).stderr
    assert "bad.json" in said and cause in said


@pytest.mark.parametrize("misuse",
                         ["--limit=0", "--limit=-1", "--passes=x", "--seconds=soon", "file"])
def test_misuse(misuse):
    assert "--help" in run(BIN / "kiri-bench", misuse, status=2).stderr


@pytest.mark.parametrize("name, contents", [
    ("plain.txt", "「行く。」猫だ！？ 犬\n\nEnglish only\n二つ目。\n".encode()),
    ("windows.txt", "\ufeff「行く。」猫だ！？ 犬\r\n\r\n　二つ目。".encode()),
    ("packed.TXT.GZ", gzip.compress("「行く。」猫だ！？ 犬\n二つ目。".encode())),
    ("page.html", "<h1>題</h1><p>「行く。」<ruby>猫<rt>ねこ</rt></ruby>だ！？\n 犬</p>外<P>二つ目&#12290;".encode()),
], ids=["plain", "windows", "gzip", "html"])
def test_a_corpus_of_sentences_and_one_of_paragraphs(tmp_path, name, contents):
    (tmp_path / name).write_bytes(contents)
    run(GENERATE, tmp_path / name, env=with_cache(tmp_path))
    assert json.loads((tmp_path / "short.json").read_bytes()) == ["「行く。」", "猫だ！？", "犬", "二つ目。"]
    assert json.loads((tmp_path / "long.json").read_bytes()) == ["「行く。」猫だ！？ 犬", "二つ目。"]


@pytest.mark.parametrize("contents, cause", [
    ("ok\n東京".encode("shift_jis"), "line 2: invalid UTF-8"), (b"English\n", "no Japanese text")])
def test_unusable_text_leaves_the_old_corpus(tmp_path, contents, cause):
    (tmp_path / "text").write_bytes(contents)
    (tmp_path / "short.json").write_text("earlier")
    assert cause in run(GENERATE, tmp_path / "text", "--output", tmp_path, status=1).stderr
    assert (tmp_path / "short.json").read_text() == "earlier"
