#include "daemon/runtimes/ghc/frame_shape.h"

enum {
    SMALL_SIZE_MASK = 63,
    MAX_FRAME_WORDS = 1 << 20,
    RET_FUN_WORDS = 3,
};

/* A large bitmap is read-only data, which a linker may have put in a segment of its own. */
static uint64_t large_size(const struct object *object, uint64_t address)
{
    const struct segment *code = object->summary.code.items;
    uint64_t size = MAX_FRAME_WORDS;

    if (pread(object->file.fd, &size, sizeof(size), address - code->address + code->offset) < 0)
        return MAX_FRAME_WORDS;
    return size;
}

struct frame_shape frame_shape_at(const struct object *object, uint64_t return_address)
{
    struct info_table table;
    uint64_t payload;

    if (!object_read_code(object, return_address - sizeof(table), &table, sizeof(table)))
        return (struct frame_shape){0};
    switch (table.type) {
    case CLOSURE_RET_SMALL:
    case CLOSURE_UPDATE_FRAME ... CLOSURE_STOP_FRAME:
    case CLOSURE_ATOMICALLY_FRAME ... CLOSURE_CATCH_STM_FRAME:
        return (struct frame_shape){table.type, 1 + (table.bitmap & SMALL_SIZE_MASK)};
    case CLOSURE_RET_FUN:
        return (struct frame_shape){table.type, RET_FUN_WORDS};
    case CLOSURE_RET_BIG:
        payload = large_size(object, return_address + table.large_bitmap_offset);
        return (struct frame_shape){table.type, payload < MAX_FRAME_WORDS ? 1 + payload : 0};
    default:
        return (struct frame_shape){0};
    }
}
