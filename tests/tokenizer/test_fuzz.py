"""Keeps dictionary_fuzz.c working. KIRI_FUZZ_SECONDS=600 makes this a real search."""
import struct

import pytest

from support.fuzzing import fuzz
from support.kiri_file import split_sections, with_sections
from support.sudachi_dictionary import DEFINITIONS, NUMERAL, Word, build_dictionary, pack_dictionary

WORDS = [Word("a", reading="𠮷"), Word("b", left=3, lemma="a"), Word("1", NUMERAL), Word("東"),
         Word("c", left=-1), Word("ab", split_a="a b", synonyms=(1,)), Word("ab", cost=1)]


def write_seeds(corpus, scratch):
    """One input for each reader. The .kiri one knows only ASCII, to keep its tables small."""
    source = pack_dictionary(WORDS)
    whole = build_dictionary(scratch, source).read_bytes()
    sections = split_sections(whole)
    (corpus / "sudachi").write_bytes(source)
    (corpus / "definitions").write_text("".join(text + "\f" for text in DEFINITIONS.values()))
    (corpus / "kiri").write_bytes(with_sections(whole, {
        "character pages": struct.pack("<I", 0) * 0x1100,
        "characters": (sections["characters"][:128 * 12]) * 2,
        "rewrite rules": sections["rewrite rules"][:26 * 16],
        "rewrite text": sections["rewrite text"][:52 * 4]}))


@pytest.mark.full
def test_the_dictionary_readers_survive_fuzzing(tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    write_seeds(corpus, tmp_path)
    # glibc's obstack macros align pointers by adding to NULL, which pointer-overflow would report.
    fuzz(corpus, ["tests/tokenizer/dictionary_fuzz.c", "tokenizer/**/*.c", "lib/base/*.c"],
         "-lutf8proc", "-fno-sanitize=pointer-overflow")
