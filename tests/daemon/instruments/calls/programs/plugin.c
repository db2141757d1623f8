/* A library. With -DNAME and -DFACTOR, another of the same shape. */
#include "program.h"

#ifndef NAME
#define NAME plugin
#define FACTOR 1001
#endif

OPAQUE long NAME(long value)
{
    return value * FACTOR;
}

__attribute__((constructor)) static void construct(void)
{
    CHECK(NAME(1) == FACTOR);
}
