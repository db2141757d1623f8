#include "tokenizer/dictionary/format.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/memory.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sections are used in place");

uint64_t format_checksum(const void *file, size_t size)
{
    size_t first = offsetof(struct file_header, file_size);

    return XXH3_64bits((const char *)file + first, size - first);
}

enum file_kind format_identify(const void *file, size_t size)
{
    static const struct {
        const char *start;
        enum file_kind kind;
    } signatures[] = {
        {FORMAT_MAGIC, FILE_KIRI},
        {"\x34\x44\x39\x92\x1a\x01\x9f\xce", FILE_SUDACHI_SYSTEM},
        {"\xe7\x11\xd1\x8b\xf1\xd3\x66\x73", FILE_SUDACHI_SYSTEM_WITHOUT_SYNONYMS},
        {"\xe7\x11\xd2\x8b\x18\x31\x0f\xa5", FILE_SUDACHI_USER},
        {"\x68\xd8\x68\x01\xa9\xb5\xde\x9f", FILE_SUDACHI_USER},
        {"\xb0\x4f\xf6\x6f\x75\x11\x98\xca", FILE_SUDACHI_USER},
        {"SudachiBinaryDic", FILE_SUDACHI_V1},
        {"PK\x03\x04", FILE_ZIP},
    };

    if (!size)
        return FILE_EMPTY;
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        size_t length = strlen(signatures[i].start);

        if (size >= length && memcmp(file, signatures[i].start, length) == 0)
            return signatures[i].kind;
    }
    return FILE_UNKNOWN;
}

const char *format_describe(enum file_kind kind)
{
    switch (kind) {
    case FILE_EMPTY:
        return "it is empty";
    case FILE_KIRI:
        return "it is already a .kiri dictionary; give it to kiri-tokenize --dict";
    case FILE_SUDACHI_SYSTEM:
    case FILE_SUDACHI_SYSTEM_WITHOUT_SYNONYMS:
        return "it is a Sudachi system dictionary; convert it with kiri-convert first";
    case FILE_SUDACHI_USER:
        return "it is a Sudachi user dictionary, and only system dictionaries are supported";
    case FILE_SUDACHI_V1:
        return "it is in Sudachi's newer V1 format, which is not supported; use SudachiDict "
               "20260116";
    case FILE_ZIP:
        return "it is a zip archive; unpack it and convert its system_*.dic with kiri-convert";
    case FILE_UNKNOWN:
        break;
    }
    return "it is neither a Sudachi dictionary nor one that kiri-convert wrote (another program's "
           ".kiri file, perhaps)";
}
