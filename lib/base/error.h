/*
 * Errors are values. A function that can fail takes a `struct error *` last, and returns false or
 * NULL after filling it. A message names the operation, the object, the cause and any remedy.
 */
#pragma once

#include <stdbool.h>

enum exit_status {
    EXIT_MISUSE = 2, /* beside EXIT_SUCCESS and EXIT_FAILURE */
};

struct error {
    int number; /* errno at the time of failure */
    char message[1024];
};

/* Formats the message; %m is the current errno, which is preserved. */
void error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the error and yields false: `return fail(error, "cannot open %s: %m", path);` */
#define fail(error, ...) (error_set(error, __VA_ARGS__), false)

/* Prints "program: text" on standard error, with control characters escaped. */
void print_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));
