/* Linked into a program, it writes that one's CPU time to the file "seconds" at the end. */
#include <stdio.h>
#include <time.h>

__attribute__((destructor)) static void write_seconds(void)
{
    FILE *file = fopen("seconds", "w");

    if (file) {
        fprintf(file, "%f\n", (double)clock() / CLOCKS_PER_SEC);
        fclose(file);
    }
}
