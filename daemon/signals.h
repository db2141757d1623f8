/* Signals are blocked in every thread, and read from a descriptor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Before any thread starts. -1 with errno. */
int signals_open(void);

struct received_signal {
    int number;         /* 0 if none is pending */
    bool from_terminal; /* so the whole foreground job got it */
};

struct received_signal signals_take(int fd);

/* Waits until a signal is pending, either other descriptor (or -1) is readable, or `deadline`. */
void signals_wait(int fd, int first_other, int second_other, uint64_t deadline);
