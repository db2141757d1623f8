"""Every field of every token equals SudachiPy 0.6.10's."""
import json
import random
from pathlib import Path

import pytest

from support.japanese_text import POOLS, every_character, random_lines
from support.programs import ROOT, run, sudachi_environment
from support.sudachi_dictionary import (
    NOUN, NUMERAL, PARTS_OF_SPEECH, SYMBOL, Word, build_dictionary, pack_dictionary)
from support.tokenizer import core_dictionary, tokenize

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def sudachi():
    return sudachi_environment()


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    dictionary = core_dictionary(tmp_path_factory.mktemp("core"))
    yield dictionary
    dictionary.unlink()


def assert_same_tokens(sudachi, dictionary, lines, mode, *settings):
    text = "".join(line + "\n" for line in lines).encode()
    expected = run(sudachi / "bin" / "python", Path(__file__).with_name("sudachi_oracle.py"), mode,
                   *settings, input=text, text=False).stdout.decode().split("EOS\n")
    actual = tokenize(dictionary, text, "--all", "--mode", mode).stdout.split("EOS\n")
    assert len(actual) == len(expected) > len(lines)
    for line, ours, theirs in zip(lines, actual, expected):
        assert ours == theirs, line


@pytest.mark.parametrize("mode", "ABC")
def test_real_and_random_text(sudachi, core, tmp_path, mode):
    run(ROOT / "scripts" / "gen-corpus", "--output", tmp_path)
    paragraphs = json.loads((tmp_path / "long.json").read_bytes())
    numbers = random_lines(f"numbers {mode}", 4000, POOLS[:7])
    longest = "".join(paragraphs).encode()[:49149].decode(errors="ignore")
    lines = [*paragraphs, longest, *random_lines(mode, 6000), *numbers]
    assert_same_tokens(sudachi, core, lines, mode)


def test_every_character(sudachi, core):
    assert_same_tokens(sudachi, core, every_character(), "C")


def random_words(generator, letters, ids):
    """Short keys with few costs, so that most choices are ties."""
    def word(key, **more):
        return Word(key, generator.choice([*PARTS_OF_SPEECH, *[NUMERAL] * 5]),
                    generator.choice([2500, 5000]), *generator.choices(range(ids), k=2),
                    normalized=generator.choice(["", "", "", "1", "十"]),
                    reading=generator.choice(["", str(generator.random())]), **more)

    keys = ["".join(generator.choices(letters, k=generator.randint(1, 2))) for _ in range(150)]
    compounds = [generator.sample(keys, generator.randint(2, 3)) for _ in range(30)]
    return [*(word(key, lemma=generator.choice(["", *keys[:2]])) for key in keys),
            *(word("".join(parts), split_a=" ".join(parts)) for parts in compounds)]


@pytest.mark.parametrize("seed", range(4))
def test_random_dictionaries_full_of_ties(sudachi, tmp_path, seed):
    generator, letters = random.Random(seed), "東三千あアァー1,.a"
    costs = [[generator.choice([0, 0, 0, 2500]) for _ in range(4)] for _ in range(4)]
    dictionary = build_dictionary(tmp_path,
                                  pack_dictionary(random_words(generator, letters, 4), costs))

    defaults = next(sudachi.glob("lib/*/*/sudachipy/resources/sudachi.json"))
    settings = json.loads(defaults.read_bytes())
    settings["systemDict"] = str(tmp_path / "system.dic")
    settings["characterDefinitionFile"] = str(tmp_path / "char.def")
    settings["inputTextPlugin"][0]["rewriteDef"] = str(tmp_path / "rewrite.def")
    mecab, simple = settings["oovProviderPlugin"]
    mecab.update(charDef=str(tmp_path / "char.def"), unkDef=str(tmp_path / "unk.def"))
    simple.update(oovPOS=SYMBOL.split(","), leftId=0, rightId=0, cost=4000)
    assert settings["pathRewritePlugin"][1]["oovPOS"] == NOUN.split(",")
    (tmp_path / "sudachi.json").write_text(json.dumps(settings))

    lines = random_lines(seed, 2000, [letters, letters, letters, "都イい(\u0301\u200d)"], ["か゛"])
    assert_same_tokens(sudachi, dictionary, lines, "AC"[seed % 2], tmp_path / "sudachi.json")
