/* Wall time: waiting 75%, working 25% on an idle machine. CPU time: working, all of it.
 * Argument: rounds of 0.2 s each (default 20). */
#include "spin.h"
#include <stdlib.h>
#include <unistd.h>
NOINLINE void waiting(void)
{
    usleep(150000);
}
NOINLINE void working(void)
{
    SPIN(0.05);
}
int main(int argc, char **argv)
{
    for (int round = argc > 1 ? atoi(argv[1]) : 20; round > 0; round--) {
        waiting();
        working();
    }
}
