#include "objects/elf/budget.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/memory.h"
#include "lib/base/units.h"

#define MOST_RESIDENT (2048 * MIB)
#define NOT_WORTH_ASKING (64 * KIB)
#define MOST_INFLATION 100

static uint64_t resident_pages(void)
{
    AUTO_CLOSE int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    char text[128] = "";

    if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
        return 0;
    return strtoull(text + strcspn(text, " "), NULL, 10);
}

bool budget_allows(uint64_t size)
{
    if (size <= NOT_WORTH_ASKING)
        return true;

    uint64_t page = sysconf(_SC_PAGESIZE);
    uint64_t limit = MIN(MOST_RESIDENT, sysconf(_SC_PHYS_PAGES) * page / 4);
    return size < limit && resident_pages() * page < limit - size;
}

bool budget_allows_inflating(uint64_t compressed, uint64_t size)
{
    return (size <= MIB || size / MOST_INFLATION <= compressed) && budget_allows(size);
}
