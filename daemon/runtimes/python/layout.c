#include "daemon/runtimes/python/layout.h"

#include "lib/base/memory.h"

#define COOKIE "xdebugpy"

enum {
    RELEASE_CANDIDATE = 0xc, /* the level from which a version's structures stay as they are */
    FIRST_DESCRIBED_MINOR = 13,
    WORD = sizeof(uint64_t),
};

/* From each version's headers. Laid out by hand, a row for each structure. */
/* clang-format off */
static const struct python_settings fixed_layouts[] = {
    { /* 3.10 */
        .interpreters = 32, .first_thread = 8, .is_collecting = 816,
        .next_thread = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
        .thread_cframe = 48, .cframe_previous = 8,
        .code_file = 104, .code_name = 112, .code_line_table = 120, .code_first_line = 40,
        .frame_start = 24, .frame_words = 10, .frame_previous = 0, .frame_code = 8,
        .frame_globals = 24, .frame_instruction = 72, .entry = PYTHON_ENTRY_ALWAYS,
        .ascii_header = 48, .unicode_header = 72,
    },
    { /* 3.11 */
        .interpreters = 40, .first_thread = 16, .is_collecting = 848,
        .next_thread = 8, .thread_interpreter = 16, .thread_id = 152,
        .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
        .code_file = 112, .code_name = 128, .code_line_table = 136, .code_first_line = 72,
        .code_instructions = 184,
        .frame_words = 9, .frame_previous = 48, .frame_code = 32, .frame_globals = 8,
        .frame_instruction = 56, .frame_entry = 68, .entry = PYTHON_ENTRY_FLAG,
        .ascii_header = 48, .unicode_header = 72,
    },
    { /* 3.12 */
        .interpreters = 40, .first_thread = 72, .is_collecting = 312,
        .next_thread = 8, .thread_interpreter = 16, .thread_id = 136,
        .thread_cframe = 56, .cframe_frame = 0, .cframe_previous = 8,
        .code_file = 112, .code_name = 128, .code_line_table = 136, .code_first_line = 68,
        .code_instructions = 192,
        .frame_words = 9, .frame_previous = 8, .frame_code = 0, .frame_globals = 24,
        .frame_instruction = 56, .frame_entry = 70, .entry = PYTHON_ENTRY_OWNER,
        .ascii_header = 40, .unicode_header = 56,
    },
};
/* clang-format on */

/* The words of _Py_DebugOffsets that are the same in each version. */
enum {
    TOLD_VERSION = 1,
    TOLD_FREE_THREADED = 2,
    TOLD_INTERPRETERS = 5,
    TOLD_NEXT_INTERPRETER = 8,
    TOLD_FIRST_THREAD = 9,
};

/* And those that move. */
static const struct told_words {
    uint8_t collector, is_collecting;
    uint8_t next_thread; /* then its interpreter, and its frame */
    uint8_t thread_id;
    uint8_t frame_previous; /* then its code, instruction, locals and owner */
    uint8_t code_file;      /* then its name, qualified name, line table and first line */
    uint8_t code_instructions, ascii_header;
} told_words[] = {
    {10, 72, 21, 24, 29, 35, 43, 70}, /* 3.13 */
    {11, 82, 24, 27, 32, 40, 48, 80}, /* 3.14 */
    {11, 95, 24, 30, 40, 48, 56, 92}, /* 3.15 */
};

/* A value past `limit` fails the cursor. */
static uint64_t told(struct cursor *description, size_t word, uint64_t limit)
{
    struct cursor at = *description;

    cursor_take(&at, word * WORD);

    uint64_t value = cursor_integer(&at, WORD);
    description->failed |= at.failed || value > limit;
    return value;
}

static uint64_t told_in_code(struct cursor *description, size_t word)
{
    uint64_t offset = told(description, word, PYTHON_CODE_START + (PYTHON_CODE_WORDS - 1) * WORD);

    description->failed |= offset < PYTHON_CODE_START;
    return offset;
}

static bool read_description(struct python_settings *settings, const struct told_words *at,
                             struct cursor *words)
{
    const uint64_t large = INT32_MAX, small = INT16_MAX, in_frame = PYTHON_FRAME_WORDS * WORD;

    settings->interpreters = told(words, TOLD_INTERPRETERS, large);
    settings->next_interpreter = told(words, TOLD_NEXT_INTERPRETER, large);
    settings->first_thread = told(words, TOLD_FIRST_THREAD, large);
    settings->is_collecting = told(words, at->collector, large);
    settings->is_collecting += told(words, at->is_collecting, large);
    settings->next_thread = told(words, at->next_thread, small);
    settings->thread_interpreter = told(words, at->next_thread + 1, small);
    settings->thread_frame = told(words, at->next_thread + 2, small);
    settings->thread_id = told(words, at->thread_id, small);
    settings->frame_previous = told(words, at->frame_previous, in_frame - WORD);
    settings->frame_code = told(words, at->frame_previous + 1, in_frame - WORD);
    settings->frame_instruction = told(words, at->frame_previous + 2, in_frame - WORD);
    settings->frame_entry = told(words, at->frame_previous + 4, in_frame - 1);
    settings->frame_words = settings->frame_entry / WORD + 1;
    settings->frame_globals = 3 * WORD; /* not told, so only ever used after a check */
    settings->entry = PYTHON_ENTRY_OWNER;
    settings->code_file = told_in_code(words, at->code_file);
    settings->code_name = told_in_code(words, at->code_file + 2);
    settings->code_line_table = told_in_code(words, at->code_file + 3);
    settings->code_first_line = told_in_code(words, at->code_file + 4);
    settings->code_instructions = told(words, at->code_instructions, small);
    settings->ascii_header = told(words, at->ascii_header, small);
    settings->unicode_header = settings->ascii_header + 2 * WORD;
    return !words->failed && settings->thread_frame && settings->code_instructions &&
           settings->frame_words >= PYTHON_FRAME_WORDS - 1;
}

const char *python_layout_find(struct python_layout *layout, uint32_t version,
                               struct cursor description)
{
    unsigned minor = version >> 16 & 0xff;

    *layout = (struct python_layout){minor, {0}};
    if (version >> 24 != 3 || minor < PYTHON_OLDEST_MINOR || minor > PYTHON_NEWEST_MINOR)
        return "only 3.10 to 3.15 are understood";
    if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
        return "it is an alpha or beta release";
    if (minor < FIRST_DESCRIBED_MINOR) {
        layout->settings = fixed_layouts[minor - PYTHON_OLDEST_MINOR];
        return NULL;
    }

    bool is_described = description.left >= WORD && memcmp(description.next, COOKIE, WORD) == 0 &&
                        told(&description, TOLD_VERSION, UINT32_MAX) == version;
    if (is_described && told(&description, TOLD_FREE_THREADED, 1))
        return "it is a free-threaded build";
    if (!is_described ||
        !read_description(&layout->settings, &told_words[minor - FIRST_DESCRIBED_MINOR],
                          &description))
        return "it describes its structures in an unknown way";
    return NULL;
}
