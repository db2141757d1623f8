/* Three functions of the same code, of which only `ran` is called: 1,000 times. */
#define IDENTICAL(name)                                                                            \
    __attribute__((noinline)) void name(long rounds)                                               \
    {                                                                                              \
        for (long i = 0; i < rounds; i++)                                                          \
            sum = sum + i;                                                                         \
    }

volatile long sum, rounds_each = 100000;

IDENTICAL(idle)
IDENTICAL(ran)
IDENTICAL(unused)

__attribute__((noinline)) int alone(int number)
{
    return number / 3;
}

int __alone(int number) __attribute__((alias("alone")));

int main(int count, char **words)
{
    if (count > 1)
        idle(1);
    if (!words)
        unused(2);
    for (int i = 0; i < 1000; i++)
        ran(rounds_each);
    return alone(count);
}
