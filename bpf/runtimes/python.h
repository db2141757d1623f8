/*
 * CPython's frames are a list on the heap. Each one's name and file are copied as text: by the time
 * that the daemon could look, the code may have been freed, or the process have ended.
 */
#pragma once

#include "bpf/runtimes/thread.h"

/* From unicodeobject.h and pycore_frame.h */
enum {
    PYTHON_STRING_LENGTH = 16, /* then its hash, and its state */
    PYTHON_STATE_WIDTH_SHIFT = 2,
    PYTHON_STATE_COMPACT = 0x20,
    PYTHON_STATE_ASCII = 0x40,
    PYTHON_OWNED_BY_INTERPRETER = 3,
    PYTHON_REFERENCE_TAGS = 3,
    PYTHON_INSTRUCTION_SIZE = 2,
};

/* A loop in a loop is verified much sooner than one long loop. Each limit is the square. */
enum {
    PYTHON_THREAD_BATCH = 32,
    PYTHON_FRAME_BATCH = 64,
};

enum {
    PYTHON_MAX_TEXT = 4096
};

struct python_cursor {
    __u64 interpreter, state; /* the thread state */
    __u64 frame, cframe;
    __u64 code, file, flags;

    /* The frame that has been read, and the addresses of its texts. */
    struct python_frame read;
    __u64 name_text, file_text;
};

/* Returns the address of a string's characters, or 0. `header` is scratch space. */
INLINED __u64 python_find_text(thread_handle thread, const struct python_settings *python,
                               __u64 string, struct python_text *text, __u64 *header)
{
    *text = (struct python_text){0};
    if (!string || !read_bytes(thread, string + PYTHON_STRING_LENGTH, header, 3 * sizeof(*header)))
        return 0;

    __u64 length = header[0], state = header[2], width = state >> PYTHON_STATE_WIDTH_SHIFT & 7;
    if (!(state & PYTHON_STATE_COMPACT) || length > PYTHON_MAX_TEXT)
        return 0;
    *text = (struct python_text){length * width, width};
    return string + (state & PYTHON_STATE_ASCII ? python->ascii_header : python->unicode_header);
}

/* Whether the cursor's thread state is this thread's, and has frames. It then stands at the first.
 */
SUBPROGRAM int python_enter(thread_handle thread, const struct python_settings *python,
                            struct python_cursor *at)
{
    if (!python || !at ||
        thread_local_base(thread) - read_field(thread, at->state, python->thread_id) >
            PTHREAD_REACH)
        return false;
    at->cframe = python->thread_cframe ? read_field(thread, at->state, python->thread_cframe) : 0;
    at->frame = python->thread_frame ? read_field(thread, at->state, python->thread_frame)
                                     : read_field(thread, at->cframe, python->cframe_frame);
    return at->frame != 0;
}

/* Tries the next thread state of any interpreter. False once the search is over. */
SUBPROGRAM int python_try_thread(thread_handle thread, const struct python_settings *python,
                                 struct python_cursor *at)
{
    if (!python || !at)
        return false;
    at->state = read_field(thread, at->state, python->next_thread);
    if (!at->state) {
        if (!at->interpreter)
            return false;
        at->state = read_field(thread, at->interpreter, python->first_thread);
        at->interpreter = read_field(thread, at->interpreter, python->next_interpreter);
    }
    return !python_enter(thread, python, at);
}

SUBPROGRAM int python_try_threads(thread_handle thread, const struct python_settings *python,
                                  struct python_cursor *at)
{
    for (int i = 0; i < PYTHON_THREAD_BATCH; i++) {
        if (!python_try_thread(thread, python, at))
            return false;
    }
    return true;
}

/* The slots spare a search, but the thread may be new, or in another interpreter than at first. */
INLINED void python_find_thread(thread_handle thread, const struct python_settings *python,
                                struct python_cursor *at)
{
    for (int i = 0; i < PYTHON_THREAD_SLOTS && python->thread_slots[i]; i++) {
        at->state = read_field(thread, thread_local_base(thread), python->thread_slots[i]);
        if (python_enter(thread, python, at))
            return;
    }
    at->state = 0;
    at->interpreter = read_field(thread, python->interpreters, 0);
    for (int i = 0; i < PYTHON_THREAD_BATCH && python_try_threads(thread, python, at); i++)
        ;
}

/* What lies at `offset` of the words, in the low bits. */
INLINED __u64 python_field(const __u64 words[PYTHON_CODE_WORDS], __u64 offset)
{
    __u64 index = offset / sizeof(__u64) % PYTHON_CODE_WORDS;

#ifdef __bpf__
    barrier_var(index); /* or the compiler joins it to the address with an OR */
#endif
    return words[index] >> offset % sizeof(__u64) * 8;
}

/* Adds what the frame's code object says. `words` is scratch space. */
INLINED void python_read_code(thread_handle thread, const struct python_settings *python,
                              struct python_cursor *at, __u64 *words)
{
    struct python_frame *frame = &at->read;

    if (!read_bytes(thread, frame->code + PYTHON_CODE_START, words,
                    PYTHON_CODE_WORDS * sizeof(__u64)))
        return;

    __u64 name = python_field(words, python->code_name - PYTHON_CODE_START);
    __u64 file = python_field(words, python->code_file - PYTHON_CODE_START);

    frame->line_table = python_field(words, python->code_line_table - PYTHON_CODE_START);
    frame->first_line = python_field(words, python->code_first_line - PYTHON_CODE_START);
    at->name_text = python_find_text(thread, python, name, &frame->name, words);
    if (file == at->file)
        frame->flags |= PYTHON_SAME_FILE;
    else
        at->file_text = python_find_text(thread, python, file, &frame->file, words);
    at->file = file;
}

/* Reads the cursor's frame, and moves to its caller. False after the last. */
SUBPROGRAM int python_read_frame(thread_handle thread, const struct python_settings *python,
                                 struct python_cursor *at)
{
    __u64 words[PYTHON_CODE_WORDS] = {0};

    if (!python || !at || !at->frame)
        return false;

    /* Not a word too many: the next page may never have been touched. */
    __u64 address = at->frame + python->frame_start;
    if (!(python->frame_words == PYTHON_FRAME_WORDS
              ? read_bytes(thread, address, words, PYTHON_FRAME_WORDS * sizeof(__u64))
              : read_bytes(thread, address, words, (PYTHON_FRAME_WORDS - 1) * sizeof(__u64))))
        return false;

    __u64 instruction = python_field(words, python->frame_instruction);
    __u8 entry = python_field(words, python->frame_entry);
    struct python_frame *frame = &at->read;

    *frame = (struct python_frame){
        .code = python_field(words, python->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS,
        .globals = python_field(words, python->frame_globals),
        .flags = at->flags,
    };
    at->name_text = at->file_text = 0;
    frame->instruction = python->code_instructions
                             ? instruction - frame->code - python->code_instructions
                             : instruction * PYTHON_INSTRUCTION_SIZE;
    at->frame = python_field(words, python->frame_previous);
    if (!at->frame)
        frame->flags |= PYTHON_OUTERMOST;
    if (python->entry == PYTHON_ENTRY_OWNER && entry >= PYTHON_OWNED_BY_INTERPRETER) {
        frame->anchor = address;
        frame->flags |= PYTHON_NO_CODE;
        return true;
    }
    if (python->entry == PYTHON_ENTRY_ALWAYS || (python->entry == PYTHON_ENTRY_FLAG && entry)) {
        frame->anchor = at->cframe;
        if (!at->cframe || !read_bytes(thread, at->cframe + python->cframe_previous, &at->cframe,
                                       sizeof(at->cframe)))
            at->cframe = 0;
    }
    if (frame->code == at->code)
        frame->flags |= PYTHON_SAME_CODE;
    else
        python_read_code(thread, python, at, words);
    at->code = frame->code;
    return true;
}

/* Apart from the reading, as BPF's stack has no room for both. */
SUBPROGRAM int python_write_frame(thread_handle thread, const struct python_cursor *at)
{
    return at && extend_section(thread, &at->read, sizeof(at->read)) &&
           (!at->name_text || extend_region(thread, at->name_text, at->read.name.size)) &&
           (!at->file_text || extend_region(thread, at->file_text, at->read.file.size));
}

SUBPROGRAM int python_add_frames(thread_handle thread, const struct python_settings *python,
                                 struct python_cursor *at)
{
    for (int i = 0; i < PYTHON_FRAME_BATCH; i++) {
        if (!python_read_frame(thread, python, at) || !python_write_frame(thread, at))
            return false;
    }
    return true;
}

INLINED void capture_python(thread_handle thread, const struct python_settings *python)
{
    struct python_cursor at = {0};

    python_find_thread(thread, python, &at);
    if (!at.frame || !open_section(thread, SECTION_PYTHON))
        return;

    __u64 interpreter = read_field(thread, at.state, python->thread_interpreter);
    if ((__u32)read_field(thread, interpreter, python->is_collecting))
        at.flags = PYTHON_COLLECTING;
    for (int i = 0; i < PYTHON_FRAME_BATCH && python_add_frames(thread, python, &at); i++)
        ;
}
