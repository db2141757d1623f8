/* Strings that last while anyone holds their pool, so that a profile may outlive its tally. */
#pragma once

struct string_pool;

/* Each of these two needs a string_pool_release, which also takes NULL. */
struct string_pool *string_pool_create(void);
struct string_pool *string_pool_share(struct string_pool *pool);
void string_pool_release(struct string_pool *pool);

/* Takes over an allocated string, and returns it. */
const char *string_pool_keep(struct string_pool *pool, char *text);
