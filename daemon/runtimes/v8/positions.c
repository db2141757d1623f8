#include "daemon/runtimes/v8/positions.h"

#include "lib/base/range.h"

enum {
    POSITION_BITS = 30,
    INLINING_BITS = 16,
    FLAG_BITS = 2,

    /* The first bytecodes widen the next one: twice, four times, and the same for a debugger. */
    PREFIX_COUNT = 4,
    WIDTH_COUNT = 3,
};

struct v8_place v8_place_unpack(uint64_t bits)
{
    bool is_in_v8s_source = bits & 1;
    int32_t position = (int32_t)(bits >> 1 & ((1 << POSITION_BITS) - 1)) - 1;
    int32_t inlining = (int32_t)(bits >> (1 + POSITION_BITS) & ((1 << INLINING_BITS) - 1)) - 1;

    return (struct v8_place){is_in_v8s_source ? V8_NO_POSITION : position, inlining};
}

static uint64_t zigzag(uint64_t number)
{
    return number >> 1 ^ -(number & 1);
}

void v8_places_decode(struct cursor table, bool has_flags, v8_places *places)
{
    /* Bytecode's table starts before its code, at the function's entry. */
    int64_t offset = -1;
    uint64_t bits = 0;

    places->count = 0;
    while (table.left) {
        offset += (uint32_t)cursor_varint(&table) >> (has_flags ? FLAG_BITS : 1);
        bits += zigzag(cursor_varint(&table));
        vector_push(places,
                    (struct v8_placed_code){offset < 0 ? 0 : offset, v8_place_unpack(bits)});
    }
    if (table.failed)
        places->count = 0;
}

/* With its prefix. 0 if it is not known. */
static size_t bytecode_size(struct cursor code, const byte_vector *sizes)
{
    size_t count = sizes->count / WIDTH_COUNT, operation = cursor_integer(&code, 1), width = 0;

    if (operation < PREFIX_COUNT) {
        width = 1 + operation % 2;
        operation = cursor_integer(&code, 1);
    }
    return operation < count && !code.failed
               ? (width > 0) + (size_t)sizes->items[width * count + operation]
               : 0;
}

void v8_places_of_baseline(struct cursor table, struct cursor bytecode, const byte_vector *sizes,
                           const v8_places *of_bytecode, v8_places *places)
{
    uint64_t offset = (uint32_t)cursor_varint(&table);
    size_t whole = bytecode.left;
    int32_t last = V8_NO_POSITION;

    places->count = 0;
    for (size_t size; table.left && (size = bytecode_size(bytecode, sizes));) {
        struct v8_place place = v8_place_at(of_bytecode, whole - bytecode.left);

        if (place.position != last)
            vector_push(places, (struct v8_placed_code){offset, place});
        last = place.position;
        offset += (uint32_t)cursor_varint(&table);
        cursor_take(&bytecode, size);
    }
    if (table.left || table.failed || bytecode.left || bytecode.failed)
        places->count = 0;
}

struct v8_place v8_place_at(const v8_places *places, uint64_t offset)
{
    size_t count = count_up_to(places, offset);

    return count ? places->items[count - 1].place : V8_NO_PLACE;
}
