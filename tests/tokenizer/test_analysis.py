"""The analysis, on a dictionary small enough to work the answers out by hand."""
import pytest

from support.japanese_text import random_lines
from support.sudachi_dictionary import NAME, NOUN, NUMERAL, SYMBOL, VERB
from support.tokenizer import token_rows, tokenize


def words(dictionary, text, *arguments):
    """The tokens as `surface`, or as `surface=normalised form` where the two differ."""
    return " ".join(surface if surface == form else f"{surface}={form}"
                    for surface, _, form in token_rows(dictionary, text, *arguments))


CASES = {
    "the cheapest path": ("東京に行った", "東京 に 行っ=行く た"),
    "of equal paths, the earliest predecessor": ("東京都", "東 京都"),
    "of equal words, the first": ("はし", "はし=橋"),
    "connection costs": ("ははし", "は はし=走"),
    "a key beyond the BMP": ("𠮷に", "𠮷 に"),
    "a word with no key is not found": ("庁庁", "庁庁"),
    "NFKC and lower case": ("ＰＣ", "ＰＣ=PC"),
    "no lower case after NFKC": ("℃", "℃=° =C"),
    "exempt from NFKC": ("Ⅱ", "Ⅱ=ⅱ"),
    "a capital of Unicode 16": ("\ua7cb", "\ua7cb=ɤ"),
    "rewrite.def": ("か゛ｶﾞ", "か゛=が ｶﾞ=ガ"),
    "prolonged sound marks": ("すご〜ー-い", "すご〜ー-い=凄い"),
    "yomigana": ("東京（とう)に", "東京（とう)=東京 に"),
    "too long for yomigana": ("東(たたたたた)", "東 ( た た た た た )"),
    "no word ends inside a spelled word": ("pcs", "pcs"),
    "nor before a combining mark": ("に\u0301た", "に\u0301た"),
    "unknown kanji go in twos": ("魑魅魍魎", "魑魅 魍魎"),
    "known katakana stay apart": ("アイスクリーム", "アイス クリーム"),
    "short katakana join their run": ("アイスピクリーム", "アイスピクリーム"),
    "kanji numerals": ("三千二百五十円", "三千二百五十=3250 円"),
    "large units": ("2億3千万5", "2億3千万5=230000005"),
    "a scaled fraction": ("1.25万円", "1.25万=12500 円"),
    "groups and a fraction": ("1,234.50円", "1,234.50=1234.5 円"),
    "leading zeros": ("007", "007"),
    "a bad group": ("12,34,5", "12 , 34 , 5"),
    "two points": ("1.2.3", "1 . 2 . 3"),
    "a trailing point": ("12.円", "12 . 円"),
    "units out of order": ("十百", "十 百"),
    "an empty line": ("", ""),
}


@pytest.mark.parametrize("text, expected", CASES.values(), ids=CASES)
def test_words(tiny, text, expected):
    assert words(tiny, text) == expected


@pytest.mark.parametrize("mode, expected", [
    ("A", "東京 都 庁(ちょう)=庁 に"), ("b", "東京 都庁(ちょう)=都庁 に"), ("C", "東京都庁(ちょう)=東京都庁 に")])
def test_modes(tiny, mode, expected):
    assert words(tiny, "東京都庁(ちょう)に", "--mode", mode) == expected


def test_all_fields(tiny):
    assert token_rows(tiny, "東京行っ三千X!", "--all") == [
        ["東京", NAME, "東京", "東京", "トウキョウ", "0", "[7,42]"],
        ["行っ", VERB, "行く", "行く", "イッ", "0", "[]"],
        ["三千", NUMERAL, "3000", "三千", "サンゼン", "-1", "[]", "(OOV)"],
        ["X", NOUN, "x", "x", "x", "-1", "[]", "(OOV)"],
        ["!", SYMBOL, "!", "!", "!", "-1", "[]", "(OOV)"],
    ]


@pytest.mark.parametrize("mode", "AC")
def test_surfaces_make_up_the_text(tiny, mode):
    lines = [line.replace("\t", "") for line in random_lines(1, 2000)]
    rows = tokenize(tiny, "\n".join(lines) + "\n", "--mode", mode).stdout.split("\n")
    assert "".join("\n" if row == "EOS" else row.split("\t")[0] for row in rows) == \
        "\n".join(lines) + "\n"


@pytest.mark.parametrize("unit",
                         ["1", "1,", "1.", "ア", "ー", "ﷺ", "\u0301", "\u200d", "東(", "万", "a "])
def test_the_longest_text_of_one_pattern(tiny, unit):
    text = unit * (49149 // len(unit.encode()))
    assert "".join(row[0] for row in token_rows(tiny, text)) == text
