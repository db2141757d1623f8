/*
 * What the user must know about a recording. Each distinct text is printed once, and the recorder
 * keeps it in the trace for the reports. Any thread may add one.
 */
#pragma once

struct warnings;

struct warnings *warnings_create(void);
void warnings_destroy(struct warnings *warnings);

void warnings_add(struct warnings *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The oldest text that has not been taken yet, to be freed; or NULL. */
char *warnings_take(struct warnings *warnings);
