#include "daemon/calls/counters.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>

enum {
    MAX_EDGES = 1 << 20 /* the rest are counted without their callers */
};

typedef VECTOR(uint64_t) sum_list;

/* Looks before it opens, as the descriptor could have been swapped for anything. */
static int open_memfd(pid_t tid, int their_fd)
{
    AUTO_FREE char *theirs = format_string("/proc/%d/fd/%d", tid, their_fd);
    AUTO_CLOSE int link = open(theirs, O_PATH | O_CLOEXEC);
    AUTO_FREE char *ours = format_string("/proc/self/fd/%d", link);
    struct statfs filesystem;
    struct stat status;

    if (link < 0 || fstatfs(link, &filesystem) != 0 || fstat(link, &status) != 0 ||
        filesystem.f_type != TMPFS_MAGIC || !S_ISREG(status.st_mode) || status.st_nlink != 0)
        return -1;
    return open(ours, O_RDWR | O_CLOEXEC | O_NONBLOCK);
}

bool counters_open(struct counters *counters, const struct layout *layout, pid_t tid, int their_fd,
                   struct error *error)
{
    AUTO_CLOSE int fd = open_memfd(tid, their_fd);
    struct stat status;
    void *memory = MAP_FAILED;

    /* Memory that cannot shrink cannot give the daemon a SIGBUS. */
    if (fd >= 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
        ftruncate(fd, layout->shared_size) == 0 &&
        fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL) == 0 && fstat(fd, &status) == 0)
        memory = mmap(NULL, layout->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return fail(error, "cannot share memory with it: %m");
    *counters = (struct counters){*layout, take_fd(&fd), status.st_ino, .memory = memory};
    return true;
}

void counters_close(struct counters *counters)
{
    if (!counters->memory)
        return;
    for (enum gate gate = GATE_NONE; gate < GATE_COUNT; gate++)
        __atomic_store_n(&counters_gate(counters, gate)->abandoned, 1, __ATOMIC_RELEASE);
    fallocate(counters->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, GATES_SIZE,
              counters->layout.shared_size - GATES_SIZE);
    munmap(counters->memory, counters->layout.shared_size);
    close(counters->fd);
    intern_deinit(&counters->edges);
    vector_deinit(&counters->taken);
    counters->memory = NULL;
}

static uint64_t load(const struct counters *counters, uint64_t offset)
{
    return __atomic_load_n((const uint64_t *)(counters->memory + offset), __ATOMIC_RELAXED);
}

static uint32_t stub_of(uint64_t key)
{
    return (key >> EDGE_ADDRESS_BITS) - 1;
}

static void add_edge(struct counters *counters, uint64_t offset, sum_list *sums)
{
    uint64_t key = load(counters, offset);
    uint32_t id;

    if (stub_of(key) >= counters->layout.stub_count)
        return;
    if (intern_count(&counters->edges) < MAX_EDGES) {
        id = intern(&counters->edges, &key, sizeof(key), NULL);
        vector_resize(sums, counters->layout.stub_count + intern_count(&counters->edges));
    } else if (!intern_find(&counters->edges, &key, sizeof(key), &id)) {
        sums->items[stub_of(key)] += load(counters, offset + EDGE_COUNT);
        return;
    }
    sums->items[counters->layout.stub_count + id] += load(counters, offset + EDGE_COUNT);
}

static void add_range(struct counters *counters, uint64_t offset, uint64_t end, sum_list *sums)
{
    const struct layout *layout = &counters->layout;
    uint64_t within = (offset - GATES_SIZE) % layout->block_size;

    for (uint64_t step; offset < end; offset += step) {
        step = within < layout->edges_offset ? sizeof(uint64_t) : sizeof(struct edge);
        if (within >= layout->edges_offset)
            add_edge(counters, offset, sums);
        else if (within / step < layout->stub_count)
            sums->items[within / step] += load(counters, offset);
        within = within + step < layout->block_size ? within + step : 0;
    }
}

void counters_take(struct counters *counters, increase_list *increases)
{
    uint32_t stub_count = counters->layout.stub_count;
    sum_list sums = {0};

    /* Reading a hole would fill it. */
    vector_resize(&sums, stub_count + intern_count(&counters->edges));
    for (off_t start, end = GATES_SIZE; (start = lseek(counters->fd, end, SEEK_DATA)) >= 0;) {
        end = lseek(counters->fd, start, SEEK_HOLE);
        if (end <= start || (uint64_t)end > counters->layout.shared_size)
            break;
        add_range(counters, start, end, &sums);
    }

    vector_resize(&counters->taken, sums.count);
    for (size_t i = 0; i < sums.count; i++) {
        struct increase increase = {.stub = i, .count = sums.items[i] - counters->taken.items[i]};

        if (sums.items[i] <= counters->taken.items[i])
            continue;
        if (i >= stub_count) {
            uint64_t key = *(const uint64_t *)intern_key(&counters->edges, i - stub_count, NULL);

            increase.stub = stub_of(key);
            increase.by_caller = true;
            increase.return_address = key & ((UINT64_C(1) << EDGE_ADDRESS_BITS) - 1);
        }
        counters->taken.items[i] = sums.items[i];
        vector_push(increases, increase);
    }
    vector_deinit(&sums);
}

struct gate_state *counters_gate(const struct counters *counters, enum gate gate)
{
    return (struct gate_state *)counters->memory + gate;
}
