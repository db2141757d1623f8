/* touch faults 60,000 times and nap switches 2,000 times. Prints what getrusage counted. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

__attribute__((noinline, noipa)) void touch(size_t pages)
{
    size_t size = pages * getpagesize();
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(start, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += getpagesize())
        start[at] = 1;
    munmap(start, size);
}

__attribute__((noinline, noipa)) void nap(void)
{
    for (int i = 0; i < 2000; i++)
        usleep(20);
}

/* From a file whose pages are in no memory. */
__attribute__((noinline, noipa)) int page_in(void)
{
    FILE *file = fopen("pages", "w+");
    size_t size = 200UL * getpagesize();
    int sum = 0;

    for (size_t i = 0; i < size; i++)
        fputc(1, file);
    fflush(file);
    fsync(fileno(file));
    posix_fadvise(fileno(file), 0, 0, POSIX_FADV_DONTNEED);

    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    madvise(start, size, MADV_RANDOM);
    for (size_t at = 0; at < size; at += getpagesize())
        sum += start[at];
    return sum;
}

int main(void)
{
    struct rusage usage;

    for (int i = 0; i < 6; i++)
        touch(10000);
    nap();

    int pages = page_in();
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld %ld\n", usage.ru_minflt + usage.ru_majflt, usage.ru_majflt,
           usage.ru_nvcsw + usage.ru_nivcsw);
    return pages != 200;
}
