/* Two libraries take turns at one address: first and second get 50% each.
 * Build with -shared -fPIC -DNAME=first -o first.so, likewise second, then plainly. */
#include "spin.h"
#ifdef NAME
NOINLINE void NAME(void)
{
    SPIN(1);
}
#else
#include <dlfcn.h>
static void visit(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW);
    ((void (*)(void))dlsym(library, name))();
    dlclose(library);
}
int main(void)
{
    visit("./first.so", "first");
    visit("./second.so", "second");
}
#endif
