"""Writes small dictionaries in Sudachi's V0 format, with resource files to match."""
import struct
from dataclasses import dataclass

from support.programs import BIN, run

SYSTEM = 0xce9f011a92394434
SYSTEM_WITHOUT_SYNONYMS = 0x7366d3f18bd111e7

NOUN = "名詞,普通名詞,一般,*,*,*"
NAME = "名詞,固有名詞,一般,*,*,*"
NUMERAL = "名詞,数詞,*,*,*,*"
VERB = "動詞,一般,*,*,*,*"
PARTICLE = "助詞,*,*,*,*,*"
SYMBOL = "補助記号,一般,*,*,*,*"
BLANK = "空白,*,*,*,*,*"
PARTS_OF_SPEECH = [NOUN, NAME, NUMERAL, VERB, PARTICLE, SYMBOL, BLANK]

DEFINITIONS = {
    "char.def": """# name, invoke, group, length
DEFAULT 0 1 0
SPACE 0 1 0
KANJI 0 0 2
NUMERIC 1 1 0
ALPHA 1 1 0  # a comment
HIRAGANA 0 1 2
KATAKANA 1 1 2

0x0020 SPACE
0x0030..0x0039 NUMERIC
0x0041..0x005A ALPHA
0x0061..0x007A ALPHA
0x3041..0x3096 HIRAGANA
0x30A1..0x30FC KATAKANA
0x30A1 NOOOVBOW
0x30FC NOOOVBOW
0x4E00..0x9FFF KANJI
0x0300..0x036F ALL NOOOVBOW
0x200D ALL NOOOVBOW2
""" + "".join(f"0x{ord(numeral):X} KANJINUMERIC\n" for numeral in "〇一二三五十百千万億"),
    "unk.def": f"""DEFAULT,0,0,4000,{SYMBOL}
SPACE,0,0,1000,{BLANK}
KANJI,0,0,5000,{NOUN}
KANJI,1,1,5000,{NAME}
NUMERIC,0,0,5000,{NUMERAL}
ALPHA,0,0,5000,{NOUN}
HIRAGANA,0,0,6000,{NOUN}
KATAKANA,0,0,5000,{NOUN}
""",
    "rewrite.def": "# left alone, then replaced\nⅡ\nⅱ\nｶﾞ\tガ\nか゛ が\n",
}


@dataclass
class Word:
    key: str
    part_of_speech: str = NOUN
    cost: int = 1000
    left: int = 0  # -1: not in the trie
    right: int = 0
    headword: str = ""
    normalized: str = ""
    lemma: str = ""  # this and the splits name other words by key
    reading: str = ""
    split_a: str = ""
    split_b: str = ""
    synonyms: tuple = ()


# Every connection is free but one: after は (right id 2), はし as a verb (left id 3) is cheap.
TINY_COSTS = [[-500 if (left, right) == (3, 2) else 0 for right in range(3)] for left in range(4)]
TINY_WORDS = [
    Word("東京", NAME, reading="トウキョウ", synonyms=(7, 42)),
    Word("京都", NAME, reading="キョウト"),
    Word("東"), Word("都", reading="ト"), Word("庁", left=-1, reading="チョウ"),
    Word("都庁", reading="トチョウ", split_a="都 庁"),
    Word("東京都庁", NAME, split_a="東京 都 庁", split_b="東京 都庁"),
    Word("行く", VERB, reading="イク"), Word("行っ", VERB, normalized="行く", lemma="行く", reading="イッ"),
    Word("に", PARTICLE), Word("た", PARTICLE), Word("が", PARTICLE), Word("は", PARTICLE, right=2),
    Word("はし", cost=1001, normalized="端"), Word("はし", normalized="橋"), Word("はし", normalized="箸"),
    Word("はし", VERB, cost=1200, left=3, normalized="走"),
    Word("pc", headword="PC"), Word("𠮷", NAME), Word("すごーい", normalized="凄い"),
    Word("アイス"), Word("クリーム"), Word("ピ"), Word("円"),
    *(Word(mark, SYMBOL) for mark in "。、,.()"),
    *(Word(digit, NUMERAL) for digit in "0123456789〇一二五十百万億"),
    Word("三", NUMERAL, reading="サン"), Word("千", NUMERAL, reading="ゼン"),
]


def pack_length(length):
    return bytes([length]) if length < 128 else struct.pack(">H", 0x8000 | length)


def pack_string(text):
    units = text.encode("utf-16-le", "surrogatepass")
    return pack_length(len(units) // 2) + units


def pack_ids(ids):
    return struct.pack(f"<B{len(ids)}I", len(ids), *ids)


def pack_trie(values):
    """A darts-clone array that spends a block of 256 units on each node."""
    units = [0] * 256

    def add_node(position, label, keys, depth):
        block = len(units)
        units.extend([0] * 256)
        ended = [key for key in keys if len(key) == depth]
        units[position] = (position ^ block) << 10 | bool(ended) << 8 | label
        units[block] = 1 << 31 | (values[ended[0]] if ended else 0)
        for byte in sorted({key[depth] for key in keys if len(key) > depth}):
            longer = [key for key in keys if key[depth:depth + 1] == bytes([byte])]
            add_node(block + byte, byte, longer, depth + 1)

    add_node(0, 0, list(values), 0)
    return struct.pack(f"<I{len(units)}I", len(units), *units)


def pack_word(word, id_of, version):
    return b"".join([
        pack_string(word.headword or word.key), pack_length(len(word.key.encode())),
        struct.pack("<H", PARTS_OF_SPEECH.index(word.part_of_speech)), pack_string(word.normalized),
        struct.pack("<i", id_of.get(word.lemma, -1)), pack_string(word.reading),
        *(pack_ids([id_of.get(part, 9999) for part in split.split()])
          for split in (word.split_a, word.split_b, "")),
        pack_ids(word.synonyms) if version == SYSTEM else b""])


def pack_dictionary(words=TINY_WORDS, costs=TINY_COSTS, version=SYSTEM):
    """`costs` is indexed by the later word's left id, then by the earlier word's right id."""
    id_table, values = b"", {}
    for key in dict.fromkeys(word.key for word in words if word.left >= 0):
        values[key.encode()] = len(id_table)
        id_table += pack_ids([i for i, word in enumerate(words)
                              if word.key == key and word.left >= 0])
    head = b"".join([
        struct.pack("<QQ256sH", version, 0, b"", len(PARTS_OF_SPEECH)),
        *(pack_string(field) for name in PARTS_OF_SPEECH for field in name.split(",")),
        struct.pack("<hh", len(costs[0]), len(costs)),
        *(struct.pack(f"<{len(row)}h", *row) for row in costs),
        pack_trie(values), struct.pack("<I", len(id_table)), id_table,
        struct.pack("<I", len(words)),
        *(struct.pack("<3h", word.left, word.right, word.cost) for word in words)])
    id_of = {word.key: i for i, word in enumerate(words)}
    positions, records = b"", b""
    for word in words:
        positions += struct.pack("<I", len(head) + 4 * len(words) + len(records))
        records += pack_word(word, id_of, version)
    return head + positions + records


def write_sources(folder, source=None, definitions=DEFINITIONS):
    for name, text in definitions.items():
        (folder / name).write_bytes(text.encode())
    (folder / "system.dic").write_bytes(pack_dictionary() if source is None else source)


def convert(folder, **options):
    """Converts what write_sources left in the folder to its tiny.kiri."""
    return run(BIN / "kiri-convert", "--resources", folder, folder / "system.dic",
               folder / "tiny.kiri", **options)


def build_dictionary(folder, *sources, **options):
    write_sources(folder, *sources, **options)
    convert(folder)
    return folder / "tiny.kiri"
