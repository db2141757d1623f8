/* A library whose one function, NAME, spins for 10 ms. */
#include "spin.h"

NOINLINE void NAME(void)
{
    SPIN(0.01);
}
