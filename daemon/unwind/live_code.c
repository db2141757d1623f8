#include "daemon/unwind/live_code.h"

#include "lib/base/memory.h"

static size_t read_live_code(struct machine_code *code, uint64_t address, void *bytes, size_t size)
{
    struct live_code *live = CONTAINER_OF(code, struct live_code, code);
    size_t got = memory_read(live->memory, address, bytes, size);

    live->was_read |= got > 0;
    return got;
}

struct live_code live_code_of(struct target_memory memory)
{
    return (struct live_code){.code.read = read_live_code, .memory = memory};
}
