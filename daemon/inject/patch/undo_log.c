#include "daemon/inject/patch/undo_log.h"

enum {
    MAX_EDITS = 1 << 22
};

uint64_t undo_log_size(size_t edit_count)
{
    return edit_count * sizeof(struct code_edit) + sizeof(struct arena);
}

uint64_t undo_log_address(const struct arena *arena)
{
    return arena_seed(arena) - undo_log_size(arena->edit_count);
}

bool undo_log_store(struct arena *arena, const edit_list *edits,
                    const struct process_memory *memory, struct error *error)
{
    arena->edit_count = edits->count;
    arena->witness = (struct code_edit){0};
    vector_each (edit, edits) {
        if (!arena->witness.size && !edit_is_relay(edit))
            arena->witness = *edit;
    }
    return process_memory_write(memory, undo_log_address(arena), edits->items,
                                edits->count * sizeof(*edits->items), error) &&
           arena_store(arena, memory, error);
}

bool code_window_shows(struct code_window *window, const struct process_memory *memory,
                       const struct code_edit *edit, const uint8_t *bytes)
{
    if (window->size < edit->size ||
        edit->address - window->address > (uint64_t)(window->size - edit->size)) {
        window->address = edit->address & -CODE_WINDOW_STEP;
        window->size = pread(memory->fd, window->bytes, sizeof(window->bytes), window->address);
    }

    ssize_t offset = edit->address - window->address;
    return offset + edit->size <= window->size &&
           memcmp(window->bytes + offset, bytes, edit->size) == 0;
}

bool undo_log_load(const struct arena *arena, const struct process_memory *memory, edit_list *undos)
{
    struct code_window window = {0};
    edit_list edits = {0};
    bool is_whole = arena->edit_count <= MAX_EDITS;

    vector_resize(&edits, is_whole ? arena->edit_count : 0);
    is_whole &= process_memory_read(memory, undo_log_address(arena), edits.items,
                                    edits.count * sizeof(*edits.items));
    vector_sort(&edits, compare_by_start);
    vector_each (edit, &edits) {
        struct code_edit undo = *edit;

        if (edit->size > MAX_EDIT_SIZE || code_window_shows(&window, memory, edit, edit->original))
            continue;
        memcpy(undo.original, edit->patched, MAX_EDIT_SIZE);
        memcpy(undo.patched, edit->original, MAX_EDIT_SIZE);
        if (code_window_shows(&window, memory, edit, edit->patched))
            vector_push(undos, undo);
        else
            is_whole = false;
    }
    vector_deinit(&edits);
    return is_whole;
}
