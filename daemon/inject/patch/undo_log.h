/* The edits of an object's code, which are kept in its arena until they are undone. */
#pragma once

#include "daemon/inject/patch/arena.h"

/* Ascending. */
typedef VECTOR(struct code_edit) edit_list;

/* What the log and the trailer take. */
uint64_t undo_log_size(size_t edit_count);
uint64_t undo_log_address(const struct arena *arena);

bool undo_log_store(struct arena *arena, const edit_list *edits,
                    const struct process_memory *memory, struct error *error);

/* Appends the edits that are in place, reversed. False if another's bytes may hide one. */
bool undo_log_load(const struct arena *arena, const struct process_memory *memory,
                   edit_list *undos);

static inline bool edit_is_relay(const struct code_edit *edit)
{
    return edit->address != edit->site;
}

enum {
    CODE_WINDOW_STEP = 4096
};

/* Reads a process's code a piece at a time. Zero it first. */
struct code_window {
    uint64_t address;
    ssize_t size;
    uint8_t bytes[2 * CODE_WINDOW_STEP];
};

/* Whether the memory at the edit holds these bytes. */
bool code_window_shows(struct code_window *window, const struct process_memory *memory,
                       const struct code_edit *edit, const uint8_t *bytes);
