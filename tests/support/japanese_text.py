"""Seeded random lines that are hard on a Japanese tokenizer."""
import random

POOLS = [
    "0123456789", "000123,,..", "０１２３４５６７８９，．", "〇一二三四五六七八九", "十百千万億兆",
    "1230,.十百千万億兆三五", "壱弐参拾零ⅠⅡⅢⅳ①②⑩㊀½²₃",
    "アイウエオカキクコサシスタテトナニハフマメラリルレロンガジドバプヴ", "ァィゥェォッャュョヮーヽヾ・ㇰ",
    "ｱｲｳｶｷｸｻﾀﾊﾋﾎﾝｧｬｯｰﾞﾟ", "あいうかがきくしたてとなにのはへるをんっゃ", "゛゜\u3099\u309aゝゞ",
    "日本東京都大学生会社人年月円漢字々〆髙﨑𠮷", "()（）()「」［］", "ー-⁓〜〰－～―",
    "abcxyzABCXYZａｂＡＢ", "αβΩΣςабвЖЯéÉİıǅßẞ", " \t　\u00a0", "。、!?！？…:/%&'\"\\#",
    "\u0301\u0308\u200c\u200d\ufe0f\u20e3\U0001f3fb\U000e0100", "😀👨👩❤☺★♪℃㍿㈱㌔㎏ﬁﷺ™Ⓐ㉑",
    "한글ᄒ\u1161\u11abกำ\x00\x01\x7f\u0085\u2028\ufeff\ufffd\U0010ffff",
]
PHRASES = ["徳島(とくしま)", "漢（カン）", "字(あいうえお)", "選挙管理委員会", "国家公務員", "1,000", "3.14",
           "2,000,000.50", "1.5億", "三千二百万", "コンピューター", "アイスクリーム", "東京都に行った", "数十",
           "一人", "十分", "一番", "すごーーい", "か゛", "ｶﾞ", "外国人参政権", "食べられなかった"]


def random_lines(seed, count, pools=POOLS, phrases=PHRASES):
    generator = random.Random(seed)

    def fragment(favourites):
        chance = generator.random()
        if chance < 0.15:
            return generator.choice(phrases)
        pool = generator.choice(favourites if chance < 0.8 else pools)
        return "".join(generator.choices(pool, k=generator.randint(1, 5)))

    def line():
        favourites = generator.sample(pools, generator.randint(1, 3))
        return "".join(fragment(favourites) for _ in range(generator.randint(0, 10)))

    # The empty line keeps a U+FEFF from starting the file, where it would be a byte-order mark.
    return ["", *(line() for _ in range(count))]


def every_character():
    """Each code point of the ranges in use, but for line ends, with a bar between them."""
    codes = [*range(0xd800), *range(0xe000, 0x32400), *range(0xe0000, 0xe0200)]
    characters = [chr(code) for code in codes if chr(code) not in "\r\n"]
    return ["".join(f"|{character}" for character in characters[first:first + 64])
            for first in range(0, len(characters), 64)]
