/* V8's tables from code to source. A position is an index into a script's text. */
#pragma once

#include "lib/base/bytes.h"

enum {
    V8_NO_POSITION = -1,
    V8_NOT_INLINED = -1,
};

struct v8_place {
    int32_t position;
    int32_t inlining; /* which inlined call the position is in */
};

#define V8_NO_PLACE ((struct v8_place){V8_NO_POSITION, V8_NOT_INLINED})

struct v8_placed_code {
    uint64_t offset; /* in bytecode or instructions; it lasts until the next */
    struct v8_place place;
};

typedef VECTOR(struct v8_placed_code) v8_places;

/* From the bits of a SourcePosition. */
struct v8_place v8_place_unpack(uint64_t bits);

/*
 * Decodes a source position table, and leaves none of a malformed one. Each step in the code has
 * two bits of flags below it if `has_flags`, and else one flag in its sign.
 */
void v8_places_decode(struct cursor table, bool has_flags, v8_places *places);

/*
 * The places of baseline code, whose `table` has the size of the instructions for the prologue and
 * then for each bytecode. `sizes` is the engine's, and `of_bytecode` the bytecode's own places.
 */
void v8_places_of_baseline(struct cursor table, struct cursor bytecode, const byte_vector *sizes,
                           const v8_places *of_bytecode, v8_places *places);

struct v8_place v8_place_at(const v8_places *places, uint64_t offset);
