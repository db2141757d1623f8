/* For each line NAME, unloads the last library, loads ./NAME.so and calls NAME ten times. */
#include <dlfcn.h>

#include "program.h"

int main(void)
{
    char name[64], path[80];
    void *library = NULL;

    for (dprintf(1, "ready\n"); scanf("%63s", name) == 1;) {
        if (library)
            dlclose(library);
        snprintf(path, sizeof(path), "./%s.so", name);
        library = dlopen(path, RTLD_NOW);
        CHECK(library);

        long (*function)(long) = (long (*)(long))dlsym(library, name), sum = 0;
        for (int i = 0; i < 10; i++)
            sum += function(1);
        dprintf(1, "%ld\n", sum);
    }
}
