#include "analyzer/model/string_pool.h"

#include "lib/base/vector.h"

struct string_pool {
    size_t holders;
    VECTOR(char *) strings;
};

struct string_pool *string_pool_create(void)
{
    return string_pool_share(allocate(1, sizeof(struct string_pool)));
}

struct string_pool *string_pool_share(struct string_pool *pool)
{
    pool->holders++;
    return pool;
}

void string_pool_release(struct string_pool *pool)
{
    if (!pool || --pool->holders)
        return;
    vector_each (string, &pool->strings)
        free(*string);
    vector_deinit(&pool->strings);
    free(pool);
}

const char *string_pool_keep(struct string_pool *pool, char *text)
{
    vector_push(&pool->strings, text);
    return text;
}
