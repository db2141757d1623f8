/* The guardian's end of the news. For any thread. */
#pragma once

#include <stddef.h>

#include "daemon/inject/guardian/protocol.h"

/* `rest` may be NULL. */
void news_post(enum news_kind kind, const void *first, size_t first_size, const void *rest,
               size_t rest_size);

void news_post_text(enum news_kind kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
