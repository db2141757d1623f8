"""Takes a .kiri file apart and puts it together, by docs/dictionary-format.md alone."""
import ctypes
import struct

SECTIONS = ["connection costs", "parts of speech", "part of speech text", "trie", "word parameters",
            "word ids", "word infos", "character pages", "characters", "rewrite rules",
            "rewrite text", "oov categories", "oov words"]
TABLE = 40


def checksum(data):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    function.restype = ctypes.c_uint64
    return function(bytes(data), ctypes.c_size_t(len(data)))


def split_sections(data):
    places = struct.iter_unpack("<QQ", data[TABLE:TABLE + 16 * len(SECTIONS)])
    return {name: data[offset:offset + size] for name, (offset, size) in zip(SECTIONS, places)}


def with_sections(data, changes):
    """The file with some sections replaced, and a checksum that is right again."""
    result = bytearray(data[:TABLE + 16 * len(SECTIONS)])
    for index, section in enumerate({**split_sections(data), **changes}.values()):
        result += bytes(-len(result) % 64)
        struct.pack_into("<QQ", result, TABLE + 16 * index, len(result), len(section))
        result += section
    struct.pack_into("<Q", result, 24, len(result))
    struct.pack_into("<Q", result, 16, checksum(result[24:]))
    return bytes(result)
