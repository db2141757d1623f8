/* Makes gcc emit checked.cold, guarded.part.0 and scaled.constprop.0. */
#include <stdio.h>
#include <stdlib.h>

volatile int sink;

__attribute__((cold, noinline)) void complain(int value)
{
    printf("%d\n", value);
}

__attribute__((noinline)) int checked(int value)
{
    if (value < 0) {
        complain(value);
        complain(sink);
        abort();
    }
    return value + sink;
}

int guarded(int value)
{
    if (__builtin_expect(value < 10, 1))
        return 0;
    for (int i = 0; i < value; i++) {
        printf("%d %d %d\n", i, value, sink);
        printf("%d %d %d\n", sink, i, value);
        printf("%d %d %d\n", value, sink, i);
        printf("%d %d %d\n", sink, sink, i);
    }
    return sink;
}

static __attribute__((noinline)) int scaled(int value, int factor)
{
    return value * factor + sink;
}

int main(int count, char **words)
{
    return checked(count) + guarded(count) + guarded(words[0][0]) + scaled(count, 7);
}
