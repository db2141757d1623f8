/* jailed FOLDER [wait]: makes FOLDER its root, as daemons do, then spends its time in `work`. */
#include "spin.h"

#include <stdio.h>
#include <unistd.h>

static NOINLINE void work(void)
{
    SPIN(0.4);
}

int main(int count, char **words)
{
    if (chroot(words[1]) != 0 || chdir("/") != 0)
        return 1;
    if (count > 2 && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() < 0))
        return 1;
    work();
    return 0;
}
