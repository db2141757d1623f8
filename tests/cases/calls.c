/* Four threads. cost: 80,000,000 calls, 60,000,000 of them from row and 20,000,000 from column.
 * Its arguments take 100 x 7 different values. Argument: calls of row per thread (default 15000).
 */
#include "spin.h"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#define OPAQUE __attribute__((noipa))
static int rows = 15000;
OPAQUE long cost(long left, long right)
{
    return left * 31 + right * 17 + 5;
}
OPAQUE long row(void)
{
    long sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += cost(i % 100, i % 7);
    return sum;
}
OPAQUE long column(void)
{
    long sum = 1;
    for (int i = 0; i < 1000; i++)
        sum += cost(i % 100, 0);
    return sum;
}
static void *work(void *out)
{
    for (int i = 0; i < rows; i++)
        *(long *)out += row() + (i % 3 ? 0 : column());
    return NULL;
}
int main(int argc, char **argv)
{
    pthread_t threads[4];
    long sums[4] = {0};
    if (argc > 1)
        rows = atoi(argv[1]);
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, work, &sums[i]);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", sums[0] + sums[1] + sums[2] + sums[3]);
}
