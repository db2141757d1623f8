/*
 * caches N: calls weigh() N times, and prints the hits of real caches of the report's sizes.
 * time: prints what share of its CPU time a real cache for solve() saves.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    KEYS = 1 << 18
};

/* A list in order of use, over all the keys. */
struct cache {
    int size, count;
    long hits;
    int older[KEYS + 1], newer[KEYS + 1];
    char holds[KEYS + 1];
};

static void unlink_key(struct cache *cache, int key)
{
    cache->newer[cache->older[key]] = cache->newer[key];
    cache->older[cache->newer[key]] = cache->older[key];
    cache->holds[key] = 0;
    cache->count--;
}

static void use(struct cache *cache, int key)
{
    cache->hits += cache->holds[key];
    if (cache->holds[key] || cache->count == cache->size)
        unlink_key(cache, cache->holds[key] ? key : cache->newer[0]);
    cache->older[key] = cache->older[0];
    cache->newer[key] = 0;
    cache->newer[cache->older[0]] = key;
    cache->older[0] = key;
    cache->holds[key] = 1;
    cache->count++;
}

__attribute__((noinline)) long weigh(int key)
{
    return 1000L * key + 12345;
}

static void try_caches(long calls)
{
    static struct cache caches[] = {{.size = 64}, {.size = 1024}, {.size = 65536}};
    volatile long sum = 0;

    for (long call = 0; call < calls; call++) {
        long chance = random();
        int key = 1 + (int)(chance % KEYS >> chance / KEYS % 16);

        sum += weigh(key);
        for (int i = 0; i < 3; i++)
            use(&caches[i], key);
    }
    for (int i = 0; i < 3; i++)
        printf("%f\n", 100.0 * (double)caches[i].hits / (double)calls);
}

__attribute__((always_inline)) static inline long spin(long turns)
{
    for (long turn = 0; turn < turns; turn++)
        __asm__ volatile("" : "+r"(turn));
    return turns;
}

/* Nearly all of its calls are old, but the new ones are slow. */
__attribute__((noinline)) long solve(long key)
{
    return spin(key < 10 ? 50000 : 10000000) + 1000 * key;
}

static double seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static void time_solutions(void)
{
    volatile long sum = 0;
    double saved = 0;

    for (long round = 0; round < 100; round++) {
        double began = seconds();

        for (long call = 0; call < 100; call++)
            sum += solve(call % 10);
        saved += seconds() - began;
        sum += solve(10 + round) + spin(5000000);
    }
    printf("%f\n", 100 * saved / seconds());
}

int main(int argc, char **argv)
{
    if (argc == 3)
        try_caches(atol(argv[2]));
    else
        time_solutions();
}
