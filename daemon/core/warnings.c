#include "daemon/core/warnings.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "daemon/core/status_line.h"
#include "lib/base/error.h"
#include "lib/base/intern.h"

enum {
    MAX_WARNINGS = 100
};

struct warnings {
    pthread_mutex_t lock;
    struct intern_table texts;
    uint32_t taken;
};

struct warnings *warnings_create(void)
{
    struct warnings *warnings = allocate(1, sizeof(*warnings));

    pthread_mutex_init(&warnings->lock, NULL);
    return warnings;
}

void warnings_destroy(struct warnings *warnings)
{
    intern_deinit(&warnings->texts);
    pthread_mutex_destroy(&warnings->lock);
    free(warnings);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    bool is_new = false;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&warnings->lock);
    if (intern_count(&warnings->texts) < MAX_WARNINGS)
        intern_string(&warnings->texts, text, &is_new);
    pthread_mutex_unlock(&warnings->lock);
    if (is_new) {
        status_line_clear();
        print_notice("%s", text);
    }
}

char *warnings_take(struct warnings *warnings)
{
    char *text = NULL;

    pthread_mutex_lock(&warnings->lock);
    if (warnings->taken < intern_count(&warnings->texts))
        text = copy_string(intern_key(&warnings->texts, warnings->taken++, NULL));
    pthread_mutex_unlock(&warnings->lock);
    return text;
}
