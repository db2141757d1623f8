"""How kiri-tokenize reads its input, finds its dictionary and fails."""
import os
import pwd
import re
import shutil
import subprocess

import pytest

from support.programs import BIN, ROOT, run
from support.recording import running
from support.tokenizer import token_rows, tokenize, with_cache

TOKENIZE = BIN / "kiri-tokenize"
LIMIT = 49149
TWO_LINES = "東\t名詞,普通名詞,一般,*,*,*\t東\nEOS\nEOS\nに\t助詞,*,*,*,*,*\tに\nEOS\n"


@pytest.mark.parametrize("text", ["東\n\nに\n", "東\n\nに", "東\r\n\r\nに\r\n", "\ufeff東\r\n\r\nに"])
def test_line_ends_and_a_byte_order_mark_change_nothing(tiny, text):
    assert tokenize(tiny, text).stdout == TWO_LINES


@pytest.mark.parametrize("text", ["", "\ufeff"])
def test_no_lines_give_no_output(tiny, text):
    assert tokenize(tiny, text).stdout == ""


def test_files_and_standard_input_are_read_in_order_past_a_missing_one(tiny, tmp_path):
    (tmp_path / "first").write_text("東")
    (tmp_path / "last").write_text("\ufeffに\n")
    result = tokenize(tiny, "\n", "first", "-", "missing", "last", cwd=tmp_path, status=1)
    assert result.stdout == TWO_LINES
    assert "cannot read missing: No such file" in result.stderr


@pytest.mark.parametrize("bad",
                         ["東京".encode("shift_jis"), b"\xe6\x9d", b"\xed\xa0\x80", b"\xc0\x80"])
def test_invalid_utf8_is_reported_with_its_line_and_the_rest_goes_on(tiny, bad):
    result = tokenize(tiny, "東\n".encode() + bad + "\nに\n".encode(), status=1)
    assert result.stdout == TWO_LINES
    assert "standard input, line 2: invalid UTF-8" in result.stderr


def test_a_file_in_another_encoding_does_not_flood_the_terminal(tiny):
    complaints = tokenize(tiny, "東京\n".encode("euc_jp") * 500, status=1).stderr.splitlines()
    assert len(complaints) == 11 and "490 more" in complaints[-1]


@pytest.mark.parametrize("sentence", ["東京都庁に行った。", "東京都庁に行った、", "(東京都庁に行った。)"])
def test_a_long_line_is_cut_between_sentences_and_stays_one_text(tiny, sentence):
    assert token_rows(tiny, sentence * 9000) == token_rows(tiny, sentence) * 9000


def test_a_long_line_with_no_punctuation_is_cut_between_characters(tiny):
    text = "a" + "𠮷" * 40000
    assert [row[0] for row in token_rows(tiny, text)] == list(text)


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_a_line_is_cut_only_past_the_limit(tiny, ending):
    for extra, tokens in [(0, 1), (1, 2)]:
        output = tokenize(tiny, "a" * (LIMIT + extra) + ending).stdout
        assert output.count("\n") == tokens + 1 and output.endswith("\nEOS\n")


def test_each_line_is_answered_before_the_next_is_read(tiny):
    with running(TOKENIZE, "--dict", tiny, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 encoding="utf-8", bufsize=1) as process:
        for word in ("東", "に"):
            print(word, file=process.stdin)
            assert process.stdout.readline().startswith(word)
            assert process.stdout.readline() == "EOS\n"


def test_a_full_disk_is_reported(tiny):
    result = run("sh", "-c", 'echo 東 | "$0" --dict "$1" >/dev/full', TOKENIZE, tiny, status=1)
    assert "No space left" in result.stderr


def test_an_edition_is_found_in_the_cache_folder_or_the_home(tiny, tmp_path):
    cache = tmp_path / ".cache" / "kiri"
    missing = tokenize("small", "", env=with_cache(cache), status=1).stderr
    assert f"{cache}/small.kiri" in missing and "fetch-dictionary small" in missing
    cache.mkdir(parents=True)
    shutil.copy(tiny, cache / "core.kiri")
    for environment in (with_cache(cache), {"HOME": str(tmp_path)}):
        assert run(TOKENIZE, input="東\n\nに\n", env=environment).stdout == TWO_LINES


def test_under_sudo_the_invoking_users_home_is_tried_next(tiny, tmp_path):
    environment = {"HOME": str(tmp_path), "SUDO_USER": "nobody"}
    missing = tokenize("full", "", env=environment, status=1).stderr
    assert f"{pwd.getpwnam('nobody').pw_dir}/.cache/kiri/full.kiri" in missing
    os.makedirs(tmp_path / ".cache" / "kiri")
    shutil.copy(tiny, tmp_path / ".cache" / "kiri" / "full.kiri")
    assert tokenize("full", "\n", env=environment).stdout == "EOS\n"


@pytest.mark.parametrize("program", [
    TOKENIZE, BIN / "kiri-convert", BIN / "kiri-bench", ROOT / "scripts" / "fetch-dictionary",
    ROOT / "scripts" / "gen-corpus", ROOT / "scripts" / "demo", ROOT / "bench" / "profile",
    ROOT / "bench" / "compare-tokenizers"], ids=lambda program: program.name)
def test_help_version_and_misuse(program):
    assert run(program, "--help").stdout.lower().startswith(f"usage: {program.name}")
    assert re.fullmatch(rf"{program.name} \d+\.\d+\.\d+\n", run(program, "--version").stdout)
    assert run(program, "--nonsense", status=2).stderr


@pytest.mark.parametrize("mode", ["D", "", "AB"])
def test_an_unknown_mode_is_misuse(tiny, mode):
    assert "A, B or C" in tokenize(tiny, "", "--mode", mode, status=2).stderr
