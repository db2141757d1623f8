/* Own time: large 60%, medium 30%, small 10%. Under left 70%, under right 30%.
 * Argument: rounds of 0.2 s each (default 20). */
#include "spin.h"
#include <stdlib.h>
NOINLINE void large(void)
{
    SPIN(0.12);
}
NOINLINE void medium(void)
{
    SPIN(0.06);
}
NOINLINE void small(void)
{
    SPIN(0.02);
}
NOINLINE void left(void)
{
    large();
    small();
}
NOINLINE void right(void)
{
    medium();
}
int main(int argc, char **argv)
{
    for (int round = argc > 1 ? atoi(argv[1]) : 20; round > 0; round--) {
        left();
        right();
    }
}
