/* The library of mover.c. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void move_text(const char *how, char *start, size_t size);

void move_text(const char *how, char *start, size_t size)
{
    int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, writable = PROT_READ | PROT_WRITE;
    char *copy = memcpy(malloc(size), start, size);

    if (strcmp(how, "memfd") == 0) {
        int fd = memfd_create("text", 0);

        if (write(fd, copy, size) < 0 ||
            mmap(start, size, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, fd, 0) != start)
            abort();
    } else if (strcmp(how, "writable") == 0) {
        char *empty = mmap(start, size, writable | PROT_EXEC, anonymous, -1, 0);

        usleep(300000);
        memcpy(empty, copy, size);
    } else {
        memcpy(mmap(start, size, writable, anonymous, -1, 0), copy, size);
        mprotect(start, size, PROT_READ | PROT_EXEC);
    }
    free(copy);
}
