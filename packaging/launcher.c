/*
 * Stands in bin/ of the portable tarball for the program of its name, which it runs from libexec/
 * with the tarball's own loader and libraries. It is linked statically.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LOADER_ARGUMENTS = 5
};

int main(int count, char **arguments)
{
    char own[PATH_MAX] = "", *loader, *libraries, *program;
    char **command = calloc(LOADER_ARGUMENTS + count + 2, sizeof(*command));

    (void)!readlink("/proc/self/exe", own, sizeof(own) - 1);

    char *name = strrchr(own, '/');
    if (!name || !command) {
        fputs("kiri: cannot find its own files; mount /proc\n", stderr);
        return EXIT_FAILURE;
    }
    *name++ = '\0';
    if (asprintf(&libraries, "%s/../lib", own) < 0 ||
        asprintf(&loader, "%s/%s.ld", libraries, name) < 0 ||
        asprintf(&program, "%s/../libexec/%s", own, name) < 0)
        return EXIT_FAILURE;
    memcpy(command,
           (char *[]){loader, "--library-path", libraries, "--argv0", arguments[0], program},
           (LOADER_ARGUMENTS + 1) * sizeof(*command));
    for (int i = 1; i < count; i++)
        command[LOADER_ARGUMENTS + i] = arguments[i];
    execv(loader, command);
    perror(loader);
    return EXIT_FAILURE;
}
