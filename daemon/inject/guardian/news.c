#include "daemon/inject/guardian/news.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "lib/base/memory.h"

/* The file is open for appending, so one write keeps each piece of news whole. */
void news_post(enum news_kind kind, const void *first, size_t first_size, const void *rest,
               size_t rest_size)
{
    struct news_header header = {kind, first_size + rest_size};
    struct iovec parts[] = {
        {&header, sizeof(header)}, {(void *)first, first_size}, {(void *)rest, rest_size}};

    (void)!writev(GUARDIAN_NEWS, parts, COUNT_OF(parts));
    if (kind >= NEWS_FAILURE)
        send(GUARDIAN_SOCKET, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void news_post_text(enum news_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    AUTO_FREE char *text = format_arguments(format, arguments);
    va_end(arguments);
    news_post(kind, text, strlen(text) + 1, NULL, 0);
}
