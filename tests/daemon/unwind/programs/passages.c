/* Spends its time where the kernel replaces its registers. Arguments: exec or signal, and a count.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void handle(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    long left = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    char rest[32];

    if (left && strcmp(argv[1], "exec") == 0) {
        snprintf(rest, sizeof(rest), "%ld", left - 1);
        return execl(argv[0], argv[0], argv[1], rest, NULL);
    }
    signal(SIGUSR1, handle);
    while (left--)
        raise(SIGUSR1);
}
