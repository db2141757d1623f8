/* Runs generated code at one address under two names in turn. Argument: its map's owner. */
#include "spin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
static const unsigned call_argument[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
                                         0xd65f03c0};
#else
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char call_argument[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif

NOINLINE static void early(void)
{
    SPIN(0.3);
}

NOINLINE static void late(void)
{
    SPIN(0.3);
}

static void announce(FILE *map, void *code, const char *name)
{
    usleep(30000);
    fprintf(map, "not a line\n%lx %zx %s\n", (unsigned long)code, sizeof(call_argument), name);
    fflush(map);
}

int main(int count, char **arguments)
{
    char path[64];

    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

    FILE *map = fopen(path, "w");
    if (!map || fchown(fileno(map), strtol(arguments[count - 1], NULL, 10), -1) != 0)
        return EXIT_FAILURE;

    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    void (*generated)(void (*)(void)) = memcpy(code, call_argument, sizeof(call_argument));

    __builtin___clear_cache(code, (char *)code + sizeof(call_argument));
    announce(map, code, "first version");
    generated(early);
    announce(map, code, "second version");
    generated(late);
    return unlink(path);
}
