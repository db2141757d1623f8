/* Half the time under a mostly untouched 128 KiB frame, half under 2,000 frames. All reach main. */
#include "spin.h"
NOINLINE void leaf(void)
{
    SPIN(1);
}
NOINLINE int wide(void)
{
    volatile char buffer[128 << 10];
    buffer[0] = 1;
    leaf();
    return buffer[0];
}
NOINLINE int deep(int n)
{
    volatile int keep = n;
    if (n)
        deep(n - 1);
    else
        leaf();
    return keep;
}
int main(void)
{
    wide();
    deep(2000);
}
