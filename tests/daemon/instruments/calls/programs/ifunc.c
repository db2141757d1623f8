/* For each line, calls functions that an IFUNC chooses: strlen 1,000 times, and so on. */
#include <math.h>

#include "program.h"

OPAQUE static long for_old_processors(long value)
{
    return value * 1001 + 1;
}

OPAQUE static long for_new_processors(long value)
{
    return value * 1001 + 2;
}

static volatile int is_new = 1;

__attribute__((used)) static long (*resolve(void))(long)
{
    return is_new ? for_new_processors : for_old_processors;
}

long own(long value) __attribute__((ifunc("resolve")));

int main(void)
{
    static char text[] = "eleven long", copy[sizeof(text)];
    static volatile double number = 2.5;
    const char *volatile unforeseen = text;

    CHECK(write(1, "ready\n", 6) == 6);
    while (read(0, copy, 1) > 0) {
        for (int i = 0; i < 1000; i++)
            CHECK(strlen(unforeseen) == 11);
        for (int i = 0; i < 700; i++)
            CHECK(memcpy(copy, text, sizeof(text)) == copy);
        for (int i = 0; i < 500; i++)
            CHECK(floor(number) == 2);
        for (int i = 0; i < 300; i++)
            CHECK(own(1) == 1003);
        CHECK(write(1, "done\n", 5) == 5);
    }
}
