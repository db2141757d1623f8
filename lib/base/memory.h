/* Allocation that ends the program when memory runs out, and cleanup at the end of a scope. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Zeroed. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *reallocate(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *copy_string(const char *text) __attribute__((returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *format_arguments(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

static inline size_t page_size(void)
{
    return getpagesize();
}

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_variable)
#define AUTO_CLOSE CLEANUP(close_variable)

static inline void free_variable(void *variable)
{
    free(*(void **)variable);
}

static inline void close_variable(int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/* Moves a descriptor out of an AUTO_CLOSE variable. */
static inline int take_fd(int *fd)
{
    int taken = *fd;

    *fd = -1;
    return taken;
}
