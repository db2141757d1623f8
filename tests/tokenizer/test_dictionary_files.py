"""kiri-convert and the loader take what they should, and refuse the rest by name."""
import lzma
import os
import random
import struct
from pathlib import Path

import pytest

from support.kiri_file import split_sections, with_sections
from support.programs import BIN, run
from support.sudachi_dictionary import (
    DEFINITIONS, NOUN, SYSTEM_WITHOUT_SYNONYMS, TINY_WORDS, Word, build_dictionary, convert,
    pack_dictionary, write_sources)
from support.tokenizer import token_rows, tokenize

HERE = Path(__file__).parent
SOURCE = pack_dictionary()
FOREIGN = {
    "empty": b"",
    "V1 format": b"SudachiBinaryDic" + struct.pack("<Q", 1) + bytes(500),
    "user dictionary": struct.pack("<Q", 0xca9811756ff64fb0) + SOURCE[8:],
    "zip archive": b"PK\x03\x04" + bytes(500),
    "another program's .kiri": b"KIRI\x01\x00\x00\x00" + bytes(500),
}


def refusal_to_convert(folder, *sources, **options):
    write_sources(folder, *sources, **options)
    (folder / "tiny.kiri").write_text("earlier")
    before = sorted(folder.iterdir())
    message = convert(folder, status=1).stderr
    assert (folder / "tiny.kiri").read_text() == "earlier" and sorted(folder.iterdir()) == before
    return message


def refusal_to_load(folder, data):
    (folder / "bad.kiri").write_bytes(data)
    result = tokenize(folder / "bad.kiri", "東京\n", status=1)
    assert "bad.kiri" in result.stderr and not result.stdout
    return result.stderr


def test_format_version_1_stays_readable(tmp_path):
    sample = tmp_path / "sample.kiri"
    sample.write_bytes(lzma.decompress((HERE / "version-1.kiri.xz").read_bytes()))
    rows = token_rows(sample, "東京都庁はＰＣ三千ははしゴミ行った", "--all", "--mode", "B")
    assert [row[2] for row in rows] == "東京 都庁 は PC 3000 は 走 ゴミ 行く た".split()
    assert rows[0][1:] == ["名詞,固有名詞,一般,*,*,*", "東京", "東京", "トウキョウ", "0", "[7,42]"]


def test_the_older_system_format_has_no_synonyms(tmp_path):
    dictionary = build_dictionary(tmp_path, pack_dictionary(version=SYSTEM_WITHOUT_SYNONYMS))
    assert token_rows(dictionary, "東京", "--all")[0][4:] == ["トウキョウ", "0", "[]"]


def test_a_word_of_over_127_characters(tmp_path):
    dictionary = build_dictionary(tmp_path, pack_dictionary([Word("長" * 130, reading="ナ" * 300)]))
    assert token_rows(dictionary, "長" * 130, "--all")[0][4] == "ナ" * 300


def test_definitions_as_an_editor_saves_them_give_the_same_file(tiny, tmp_path):
    saved = {name: "\ufeff" + text.replace("\n", " \r\n\r\n").replace("KANJI", "kanji").rstrip()
             for name, text in DEFINITIONS.items()}
    assert build_dictionary(tmp_path, definitions=saved).read_bytes() == tiny.read_bytes()


@pytest.mark.parametrize("kind", FOREIGN)
def test_other_files_are_refused_by_name(tmp_path, kind):
    assert kind in refusal_to_convert(tmp_path, FOREIGN[kind])
    assert kind in refusal_to_load(tmp_path, FOREIGN[kind])


def test_each_program_names_the_others_file(tiny, tmp_path):
    assert "already a .kiri" in refusal_to_convert(tmp_path, tiny.read_bytes())
    assert "convert it with kiri-convert" in refusal_to_load(tmp_path, SOURCE)


def test_a_later_format_version_is_refused(tiny, tmp_path):
    data = tiny.read_bytes()
    assert "version 2" in refusal_to_load(tmp_path, data[:12] + struct.pack("<I", 2) + data[16:])


def test_a_fifo_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "not a regular file" in tokenize(tmp_path / "fifo", "", status=1).stderr


def test_any_cut_or_changed_bit_of_a_kiri_file_is_refused(tiny, tmp_path):
    data = tiny.read_bytes()
    for place in [16, 24, 33, 41, len(data) - 1,
                  *random.Random(1).sample(range(16, len(data)), 15)]:
        changed = data[:place] + bytes([data[place] ^ 4]) + data[place + 1:]
        assert "damaged" in refusal_to_load(tmp_path, changed)
        assert "damaged" in refusal_to_load(tmp_path, data[:place])


def test_nonsense_behind_a_right_checksum_never_crashes(tiny, tmp_path):
    data, forged = tiny.read_bytes(), tmp_path / "forged.kiri"
    assert with_sections(data, {}) == data
    for name, section in split_sections(data).items():
        for nonsense in (b"", b"\x7f" * len(section), bytes(len(section)),
                         section[:len(section) // 2]):
            forged.write_bytes(with_sections(data, {name: nonsense}))
            result = run(BIN / "kiri-tokenize", "-d", forged, "-m", "A", input="東京都庁ＰＣ三千ゴミ",
                         status=None)
            assert result.returncode == (1 if "damaged" in result.stderr else 0), name


def test_a_source_cut_anywhere_is_refused(tmp_path):
    for size in [8, 272, 300, len(SOURCE) // 2, len(SOURCE) - 1500, len(SOURCE) - 1]:
        assert "cut short" in refusal_to_convert(tmp_path, SOURCE[:size])


@pytest.mark.parametrize("word, cause", [
    (Word("悪", left=4), "cannot connect"),
    (Word("悪", right=3), "cannot connect"),
    (Word("悪", split_a="東 nothing"), "part that is no word"),
    (Word("悪", reading="\ud800x"), "not UTF-16"),
    (Word("悪", reading="\udc00"), "not UTF-16"),
    (Word("悪", reading="ア" * 30000), "limit of 65535 bytes"),
])
def test_a_bad_word_is_refused(tmp_path, word, cause):
    assert cause in refusal_to_convert(tmp_path, pack_dictionary([*TINY_WORDS, word]))


def test_a_trie_with_a_cycle_or_a_lost_key_is_refused(tmp_path):
    source = pack_dictionary([Word("ab")])
    position = 256 + ord("a")
    unit = struct.pack("<I", (position ^ 512) << 10 | ord("a"))
    assert source.count(unit) == 1
    cycle = source.replace(unit, struct.pack("<I", (position ^ 256) << 10 | ord("a")))
    assert "not a tree" in refusal_to_convert(tmp_path, cycle)
    assert "do not match" in refusal_to_convert(tmp_path, source.replace(unit, bytes(4)))


def test_a_source_that_inflates_is_refused(tmp_path):
    words = [Word("a", headword="長" * 20000), *[Word("b", lemma="a", left=-1)] * 20]
    assert "4 times its size" in refusal_to_convert(tmp_path, pack_dictionary(words))


@pytest.mark.parametrize("name, line, cause", [
    ("char.def", "0x41 LATIN", 'char.def: line 1: "LATIN" is not a character category'),
    ("char.def", "0x50..0x40 ALPHA", "code point"),
    ("char.def", "0x110000 ALPHA", "code point"),
    ("char.def", "GREEK 1 1", "expected a number"),
    ("char.def", "KANJI 0 0 2", "KANJI is defined twice"),
    ("char.def", "#" * 5000, "under 4096 bytes"),
    ("char.def", "\n" * 10000, "10000 lines"),
    ("unk.def", f"GREEK,0,0,1,{NOUN}", "unk.def: line 1: GREEK is not defined in char.def"),
    ("unk.def", "KANJI,0,0,1,名詞", "six fields"),
    ("unk.def", "KANJI,0,0,1,a,b,c,d,e,f", "lacks the part of speech a,b,c,d,e,f"),
    ("unk.def", f"KANJI,5139,0,1,{NOUN}", "lacks the connection ids 5139,0"),
    ("rewrite.def", "# a comment\ra b", "LF or CRLF, not CR"),
    ("rewrite.def", "ab", "rewrite.def: line 1: expected one character"),
    ("rewrite.def", "か゛ ガ", "already has a replacement"),
], ids=lambda value: value[:24])
def test_a_bad_definition_is_refused(tmp_path, name, line, cause):
    definitions = {**DEFINITIONS, name: f"{line}\n{DEFINITIONS[name]}"}
    assert cause in refusal_to_convert(tmp_path, definitions=definitions)


def test_missing_resources_are_named(tmp_path):
    assert "unk.def" in refusal_to_convert(tmp_path, definitions={"char.def": ""})


def test_the_source_is_never_its_own_output(tmp_path):
    write_sources(tmp_path)
    run(BIN / "kiri-convert", "--resources", ".", "system.dic", "./system.dic", cwd=tmp_path,
        status=2)
    assert (tmp_path / "system.dic").read_bytes() == SOURCE
