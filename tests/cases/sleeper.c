/* Wall time: waiting 75%, working 25% on an idle machine. CPU time: working, all of it. */
#include "spin.h"
#include <unistd.h>
NOINLINE void waiting(void)
{
    usleep(150000);
}
NOINLINE void working(void)
{
    SPIN(0.05);
}
int main(void)
{
    for (int i = 0; i < 20; i++) {
        waiting();
        working();
    }
}
