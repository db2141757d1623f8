#pragma once

static inline __attribute__((always_inline)) void spin(unsigned long rounds,
                                                       volatile unsigned long *state)
{
    for (unsigned long i = 0; i < rounds; i++)
        *state = *state * 3 + i;
}
