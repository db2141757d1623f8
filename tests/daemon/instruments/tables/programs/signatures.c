/* Functions of every kind of signature. Those that can be tabled get 1,000 calls with 10 keys. */
#include <stdbool.h>
#include <stdint.h>

#define NOINLINE __attribute__((noinline))

struct pair {
    long first, second;
};

struct large {
    long words[4];
};

enum colour {
    RED,
    GREEN
};

volatile long sink;

NOINLINE void narrow(int number, unsigned char byte, short half, enum colour colour)
{
    sink += number + byte + half + colour;
}

NOINLINE void pointed(const volatile long *cell)
{
    sink += *cell;
}

NOINLINE void seven(long a, long b, long c, long d, long e, long f, long g)
{
    sink += a + b + c + d + e + f + g;
}

NOINLINE void scaled(int number, double scale)
{
    sink += (long)(number * scale);
}

NOINLINE void by_value(struct pair both)
{
    sink += both.first + both.second;
}

NOINLINE void too_wide(long double huge)
{
    sink += (long)huge;
}

NOINLINE struct pair returns_pair(long key)
{
    return (struct pair){key, sink++};
}

NOINLINE struct large returns_large(long key, long b, long c, long d, long e, long last)
{
    return (struct large){{key, b + c, d + e, last + sink++}};
}

NOINLINE void variadic(int key, ...)
{
    sink += key;
}

static NOINLINE void rewritten(long unused, long key)
{
    (void)unused;
    sink += key;
}

void inlined(long key)
{
    sink += key;
}

#ifdef __aarch64__
#define LOCKED_INCREMENT ".arch armv8.1-a\nmov x1, #1\nstadd x1, [x0]"
#else
#define LOCKED_INCREMENT "lock incq (%rdi)"
#endif

/* It has no call frame information. */
__asm__(".text\n.globl locked\n.type locked, @function\n"
        "locked: " LOCKED_INCREMENT "\nret\n.size locked, . - locked");

int main(void)
{
    void (*volatile narrow_with_junk)(long, long, long, long) = (void *)narrow;
    static struct large results[1000];
    static volatile long cells[10];

    for (volatile long call = 0; call < 1000; call++) {
        long key = call % 10, junk = call << 32;

        narrow_with_junk(junk | key, junk | 1, junk | 2, junk | GREEN);
        cells[key] = call;
        pointed(&cells[key]);
        seven(1, 2, 3, 4, 5, key, call);
        scaled(key, (double)call);
        by_value((struct pair){key, key});
        too_wide(key);
        sink += returns_pair(key).first;
        results[call] = returns_large(key, 1, 2, 3, 4, 5);
        sink += results[call].words[0];
        variadic(key, call);
        rewritten(call, key);
        inlined(key);
    }
}
