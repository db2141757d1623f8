/* Half the CPU time in the kernel under copying, half in computing. */
#include "spin.h"
#include <fcntl.h>
#include <unistd.h>

NOINLINE void copying(int fd)
{
    static char buffer[1 << 20];

    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.1;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end && read(fd, buffer, sizeof(buffer)) > 0;)
        continue;
}

NOINLINE void computing(void)
{
    SPIN(0.1);
}

int main(void)
{
    int fd = open("/dev/urandom", O_RDONLY);

    for (int round = 0; round < 6; round++) {
        copying(fd);
        computing();
    }
}
