/*
 * Remembers a value for each key, in bounded memory: when it is full, it forgets everything.
 * `MEMO(bool) answers = {0};` is empty. Keys are compared as bytes.
 */
#pragma once

#include "lib/base/intern.h"

enum {
    MEMO_CAPACITY = 1 << 18
};

#define MEMO(type)                                                                                 \
    struct {                                                                                       \
        struct intern_table keys;                                                                  \
        VECTOR(type) values;                                                                       \
    }

#define memo_clear(memo) (intern_clear(&(memo)->keys), vector_deinit(&(memo)->values))
#define memo_deinit(memo) (intern_deinit(&(memo)->keys), vector_deinit(&(memo)->values))

/* The key's value, which is zeroed if `*is_new`. It is valid until the next call. */
#define memo_at(memo, key, is_new)                                                                 \
    ({                                                                                             \
        if ((memo)->values.count == MEMO_CAPACITY)                                                 \
            memo_clear(memo);                                                                      \
        uint32_t id_ = intern(&(memo)->keys, key, sizeof(*(key)), is_new);                         \
        if (*(is_new))                                                                             \
            vector_resize(&(memo)->values, id_ + 1);                                               \
        &(memo)->values.items[id_];                                                                \
    })
