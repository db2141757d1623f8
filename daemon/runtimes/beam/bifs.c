#include "daemon/runtimes/beam/bifs.h"

#include <sys/param.h>

#include "daemon/runtimes/named_code.h"

enum {
    MAX_SEARCHED = 4 << 20,
    MIN_ROWS = 100,
    MAX_ROWS = 2000,
};

struct bif_row {
    struct beam_call name;
    uint64_t function, traced, kind;
};

static size_t count_rows(const uint8_t *bytes, size_t size)
{
    struct bif_row row;
    size_t count = 0;

    for (; count < MIN(MAX_ROWS, size / sizeof(row)); count++) {
        memcpy(&row, bytes + count * sizeof(row), sizeof(row));
        if (!beam_is_atom(row.name.module) || !beam_is_atom(row.name.function) ||
            (uint32_t)row.name.arity > UINT8_MAX)
            break;
    }
    return count;
}

static void add_row(struct beam_bifs *bifs, struct beam_atoms *atoms, struct target_memory memory,
                    struct bif_row row, const char *object)
{
    AUTO_FREE char *module = beam_atoms_function(atoms, memory, row.name);
    char *colon = module ? strchr(module, ':') : NULL;

    if (!colon || !row.function || beam_bifs_at(bifs, row.function))
        return;
    *colon = '\0';
    id_map_put(&bifs->codes, row.function,
               named_code_create(
                   &(struct trace_function){TRACE_BEAM, colon + 1, module, .object = object}));
}

void beam_bifs_read(struct beam_bifs *bifs, struct beam_atoms *atoms, struct target_memory memory,
                    struct range variables, const char *object)
{
    size_t size = MIN(variables.end - variables.start, MAX_SEARCHED), count = 0, at = 0;
    AUTO_FREE uint8_t *bytes = allocate(size + 1, 1);
    struct bif_row row;

    size = memory_read(memory, variables.start, bytes, size);
    while (at < size && (count = count_rows(bytes + at, size - at)) < MIN_ROWS)
        at += sizeof(uint64_t);
    for (size_t i = 0; i < count && count >= MIN_ROWS; i++) {
        memcpy(&row, bytes + at + i * sizeof(row), sizeof(row));
        add_row(bifs, atoms, memory, row, object);
    }
}

void beam_bifs_deinit(struct beam_bifs *bifs)
{
    id_map_each (struct code, code, &bifs->codes)
        code_release(code);
    id_map_deinit(&bifs->codes);
}
