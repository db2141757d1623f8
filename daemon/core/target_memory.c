#include "daemon/core/target_memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "daemon/core/task.h"

size_t memory_read(struct target_memory memory, uint64_t address, void *bytes, size_t size)
{
    if (memory.stand_in)
        return memory.stand_in->read(memory.stand_in, address, bytes, size);

    struct iovec local = {bytes, size}, remote = {(void *)address, size};
    ssize_t got = process_vm_readv(memory.pid, &local, 1, &remote, 1, 0);

    if (got < 0 && errno == ESRCH)
        got = process_vm_readv(live_thread(memory.pid), &local, 1, &remote, 1, 0);
    return got < 0 ? 0 : got;
}

uint64_t memory_word(struct target_memory memory, uint64_t address)
{
    uint64_t word;

    return memory_read_exactly(memory, address, &word, sizeof(word)) ? word : 0;
}
