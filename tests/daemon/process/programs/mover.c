/*
 * mover HOW [wait]: puts other memory in the place of all its code, then spends 75% of its time in
 * major and 25% in minor. With "wait" it says "ready" and waits for a line before it does.
 *
 *   anonymous   a copy, made executable afterwards      writable   executable before it is filled
 *   memfd       a copy in a file with no name           fork       as anonymous; a child runs it
 *   other       not a copy: a loop of its own, in the place of `unused`
 */
#include "spin.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096ul
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

extern char _init[], etext[];

static NOINLINE void major(void)
{
    SPIN(0.6);
}

static NOINLINE void minor(void)
{
    SPIN(0.2);
}

__asm__(".pushsection .text.unused, \"ax\"\n.balign 4096\n.type unused, @function\n"
        "unused: .fill 4096, 1, 0xc3\n.size unused, 4096\n.popsection");
extern char unused[] __attribute__((visibility("hidden")));

/* In a library, as the program's own code is away meanwhile. */
void move_text(const char *how, char *start, size_t size);

static void run_other_code(void)
{
    /* mov $0x40000000, %ecx; 1: dec %ecx; jnz 1b; ret */
    static const char loop[] = "\xb9\x00\x00\x00\x40\xff\xc9\x75\xfc\xc3";
    void (*volatile code)(void) = (void (*)(void))unused;

    memcpy(mmap(unused, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0),
           loop, sizeof(loop));
    code();
}

int main(int count, char **words)
{
    char *start = _init - (uintptr_t)_init % PAGE;

    if (strcmp(words[1], "other") == 0) {
        run_other_code();
        return 0;
    }
    move_text(words[1], start, (etext - start + PAGE - 1) & -PAGE);
    if (count > 2 && (puts("ready") < 0 || fflush(stdout) != 0 || getchar() < 0))
        return 1;
    if (strcmp(words[1], "fork") == 0 && fork())
        return wait(NULL) < 0;
    major();
    minor();
    return 0;
}
