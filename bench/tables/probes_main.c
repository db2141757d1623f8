/*
 * Times calls of two empty functions, to be run under --table. The kernel emulates a probed push,
 * and has to single-step most other instructions.
 */
#include "bench/tables/quartiles.h"
#include "lib/base/clock.h"

enum {
    CALLS = 2000
};

typedef void probed_function(long group, long key);

probed_function emulated, stepped;

__asm__(".pushsection .text\n"
        ".type emulated, @function; emulated: push %rbp; pop %rbp; ret; .size emulated, 3\n"
        ".type stepped, @function; stepped: mov %rdi, %rax; ret; .size stepped, 4\n"
        ".popsection");

static void time_calls(const char *label, probed_function *call)
{
    double times[ROUNDS];

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t began = read_clock(CLOCK_THREAD_CPUTIME_ID);

        for (long key = 0; key < CALLS; key++)
            call(key / 100, key);
        times[round] = (double)(read_clock(CLOCK_THREAD_CPUTIME_ID) - began) / CALLS;
    }
    print_quartiles(label, times);
}

int main(void)
{
    time_calls("a probed call, emulated", emulated);
    time_calls("a probed call, single-stepped", stepped);
}
