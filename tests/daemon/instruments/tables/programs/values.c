/* Each function gets 1,000 calls with 10 keys, and has 5 results, unless its comment says
 * otherwise. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

struct padded {
    char tag;
    int number;
    unsigned low : 3, high : 2;
};

struct mixed {
    float scale;
    short number;
    double weight;
};

struct large {
    char tag;
    long words[3];
};

struct named {
    const char *name;
    int number;
};

struct linked {
    struct linked *next;
    int number;
};

volatile long sink;

NOINLINE int reused(const char *text)
{
    return atoi(text + 4) % 5;
}
NOINLINE int copied(char *text)
{
    return atoi(text + 4) % 5;
}
NOINLINE double doubled(int unused, double number)
{
    sink = unused;
    return (long)number % 5 * 0.5;
}
NOINLINE float halved(float number)
{
    return number * 0.5F;
} /* 10 results */
NOINLINE int of_padded(struct padded value)
{
    return (value.tag + value.number + value.high) % 5;
}
NOINLINE long of_mixed(struct mixed value)
{
    return (long)(value.scale + value.number + value.weight) % 5;
}
NOINLINE long of_large(int first, struct large value)
{
    return (first + value.tag + value.words[2]) % 5;
}
NOINLINE int of_named(struct named value)
{
    return (atoi(value.name + 4) + value.number) % 5;
}
NOINLINE int behind(const struct padded *value)
{
    return value->number % 5;
}
NOINLINE int of_linked(const struct linked *value)
{
    return value->number % 5;
}

/* The first of their array never changes. */
NOINLINE int of_counted(const struct mixed *values, int valueCount)
{
    sink = 0;
    return values[valueCount - 1].number % 5;
}
NOINLINE int of_range(const struct mixed *begin, const struct mixed *end)
{
    sink = 0;
    return (begin->number + end[-1].number) % 5;
}

NOINLINE long stacked(long a, long b, long c, long d, long e, long f, char g, int h)
{
    return (a + b + c + d + e + f + g + h) % 5;
}

NOINLINE struct large to_large(int key)
{
    struct large value;

    memset(&value, (int)sink++, sizeof(value));
    value.tag = 1;
    value.words[0] = value.words[1] = value.words[2] = key % 5;
    return value;
}

NOINLINE const char *to_text(int key)
{
    char *text = malloc(16);

    sprintf(text, "%d", key % 5);
    return text;
}

/* Of its texts, 100 are wild, 100 are too long, and 100 are NULL, which is one more key. */
NOINLINE int careless(const char *text, int key)
{
    __asm__ volatile("" ::"r"(text));
    return key % 5;
}

static void call_all(int call, int key)
{
    static char buffer[5000];
    char *copy = malloc(200);
    struct padded padded;
    struct mixed mixed;
    struct large large;

    memset(&padded, call, sizeof(padded));
    memset(&mixed, call, sizeof(mixed));
    memset(&large, call, sizeof(large));
    memset(buffer, 'a' + call % 26, sizeof(buffer) - 1);
    padded.tag = large.tag = 1;
    padded.low = padded.high = 1;
    padded.number = mixed.number = (short)key;
    mixed.scale = 1;
    mixed.weight = 2;
    large.words[0] = large.words[1] = 0;
    large.words[2] = key;
    sink = careless(call < 100 ? (char *)8 : call < 200 ? buffer : call < 300 ? NULL : "text", key);
    sprintf(buffer, "key %d", key);
    sprintf(copy, "key %150d", key);
    sink += reused(buffer) + copied(copy) + (long)doubled(7, key) + (long)halved((float)key);
    sink += of_padded(padded) + of_mixed(mixed) + of_large(1, large) + behind(&padded);
    sink += of_named((struct named){copy, 1}) + of_linked(&(struct linked){NULL, key});
    sink += stacked(1, 2, 3, 4, 5, 6, 7, key) + to_large(key).words[0] + *to_text(key);

    struct mixed array[3] = {{0}, mixed};
    sink += of_counted(array, 2) + of_range(array, array + 2);
}

int main(void)
{
    for (volatile int call = 0; call < 1000; call++)
        call_all(call, call % 10);
}
