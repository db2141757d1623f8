"""Keeps dictionary_fuzz.c working. KIRI_FUZZ_SECONDS=600 makes this a real search."""
import os
import struct

import pytest

from support.kiri_file import split_sections, with_sections
from support.programs import ROOT, require, run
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
    seconds, corpus = int(os.environ.get("KIRI_FUZZ_SECONDS", 3)), tmp_path / "corpus"
    corpus.mkdir()
    write_seeds(corpus, tmp_path)
    sources = [path for path in ROOT.glob("tokenizer/**/*.c") if path.name != "main.c"]
    sources += [ROOT / "lib" / "base" / f"{name}.c"
                for name in ("error", "intern", "memory", "text")]
    run(require("clang"), "-g", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all",
        *["-O1"] * (seconds > 60), f"-I{ROOT}", "-D_GNU_SOURCE", '-DKIRI_VERSION=""',
        "-o", tmp_path / "fuzz", ROOT / "tests" / "tokenizer" / "dictionary_fuzz.c", *sources,
        "-lutf8proc", timeout=600)
    log = run(tmp_path / "fuzz", f"-max_total_time={seconds}", "-seed=1", "-timeout=30", corpus,
              cwd=tmp_path, timeout=seconds + 120).stderr
    print(*log.splitlines()[-2:], sep="\n")
    assert "DONE" in log
