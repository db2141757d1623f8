/*
 * The frame of a .kiri file: a header, and sections that are arrays used in place. Each section's
 * items are declared in the header of its concept. docs/dictionary-format.md describes them all.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define FORMAT_MAGIC "\x89KiriDic\r\n\x1a\n"

enum {
    FORMAT_VERSION = 1,
    SECTION_ALIGNMENT = 64,
};

enum section_kind {
    SECTION_CONNECTION_COSTS,
    SECTION_PARTS_OF_SPEECH,
    SECTION_PART_OF_SPEECH_TEXT,
    SECTION_TRIE,
    SECTION_WORD_PARAMETERS,
    SECTION_WORD_IDS,
    SECTION_WORD_INFOS,
    SECTION_CHARACTER_PAGES,
    SECTION_CHARACTERS,
    SECTION_REWRITE_RULES,
    SECTION_REWRITE_TEXT,
    SECTION_OOV_CATEGORIES,
    SECTION_OOV_WORDS,
    SECTION_COUNT,
};

/* Some items of another section. */
struct span {
    uint32_t first, count;
};

struct file_header {
    char magic[sizeof(FORMAT_MAGIC) - 1];
    uint32_t version;
    uint64_t checksum; /* of all that follows it */
    uint64_t file_size;
    uint16_t left_id_count, right_id_count;
    uint16_t numeral_part_of_speech, katakana_part_of_speech;
    struct {
        uint64_t offset, size;
    } sections[SECTION_COUNT];
};

/* A section in memory. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        const __typeof__(type) *items;                                                             \
        size_t count;                                                                              \
    }

#define span_fits(span, array) ((uint64_t)(span).first + (span).count <= (array).count)

/* The checksum that belongs in the header of these bytes, which must be at least a header. */
uint64_t format_checksum(const void *file, size_t size);

enum file_kind {
    FILE_UNKNOWN,
    FILE_EMPTY,
    FILE_KIRI,
    FILE_SUDACHI_SYSTEM,
    FILE_SUDACHI_SYSTEM_WITHOUT_SYNONYMS,
    FILE_SUDACHI_USER,
    FILE_SUDACHI_V1,
    FILE_ZIP,
};

enum file_kind format_identify(const void *file, size_t size);

/* What a file of this kind is and what to do with it, for a reader that wanted another kind. */
const char *format_describe(enum file_kind kind);
