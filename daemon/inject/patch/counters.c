#include "daemon/inject/patch/counters.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "daemon/inject/patch/memory_files.h"
#include "lib/base/clock.h"

#define RING_PATIENCE (2 * MILLISECOND)
#define FIRST_REOPENING (10 * MILLISECOND)
#define LAST_REOPENING SECOND

enum {
    MAX_EDGES = 1 << 20 /* the rest are counted without their callers */
};

static bool map_in_target(const struct arena *arena, struct borrower *borrower, uint64_t flags,
                          uint64_t fd, struct error *error)
{
    return borrower_call(borrower,
                         SYSTEM_CALL(mmap, arena_counters(arena), arena->counters_size,
                                     PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | flags, fd),
                         NULL, error);
}

/* Takes none of the target's descriptors, and the target cannot shrink it. Needs privilege. */
static int share_anonymous(const struct arena *arena, struct borrower *borrower,
                           struct error *error)
{
    if (!map_in_target(arena, borrower, MAP_ANONYMOUS | MAP_NORESERVE, UINT64_MAX, error))
        return -1;

    AUTO_CLOSE int link =
        open_mapping(borrower->stop.pid, arena_counters(arena), arena->counters_size);
    error_set(error, "cannot share memory with it");
    return reopen_shared_memory(link, true);
}

/* Memory that cannot shrink cannot give us a SIGBUS. */
static int share_memfd(const struct arena *arena, struct borrower *borrower, struct error *error)
{
    struct error ignored;
    uint64_t theirs;

    if (!borrower_call(borrower,
                       SYSTEM_CALL(memfd_create, injector_name(&borrower->injector),
                                   MFD_CLOEXEC | MFD_ALLOW_SEALING),
                       &theirs, error))
        return -1;

    AUTO_FREE char *entry = format_string("fd/%d", (int)theirs);
    AUTO_CLOSE int link = process_open(borrower->stop.tid, entry, O_PATH);
    AUTO_CLOSE int fd = reopen_shared_memory(link, false);
    bool is_shared =
        ((fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && ftruncate(fd, arena->counters_size) == 0 &&
          fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL) == 0) ||
         fail(error, "cannot share memory with it: %m")) &&
        map_in_target(arena, borrower, 0, theirs, error);

    borrower_call(borrower, SYSTEM_CALL(close, theirs), NULL, &ignored);
    return is_shared ? take_fd(&fd) : -1;
}

struct counters *counters_create(const struct arena *arena, struct counter_layout layout,
                                 struct borrower *borrower, struct error *error)
{
    AUTO_CLOSE int seed = open_mapping(borrower->stop.pid, arena_seed(arena), page_size());
    AUTO_CLOSE int fd = (seed >= 0 ? share_anonymous : share_memfd)(arena, borrower, error);
    struct private_page own = {.key_bits = KEY_BITS};
    void *memory = MAP_FAILED;
    struct stat status;

    if (fd < 0 || !process_memory_write(&borrower->memory, arena_private_page(arena), &own,
                                        sizeof(own), error))
        return NULL;
    if (fstat(fd, &status) == 0 && (uint64_t)status.st_size == layout.size)
        memory = mmap(NULL, layout.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        error_set(error, "cannot share memory with it: %m");
        return NULL;
    }

    struct counters *counters = allocate(1, sizeof(*counters));
    *counters = (struct counters){1, layout, take_fd(&fd), status.st_ino, .memory = memory};
    return counters;
}

void counters_release(struct counters *counters)
{
    if (!counters || atomic_fetch_sub(&counters->references, 1) != 1)
        return;
    counters_set_gates(counters, GATES_OFF);
    munmap(counters->memory, counters->layout.size);
    close(counters->fd);
    intern_deinit(&counters->edges);
    vector_deinit(&counters->taken);
    free(counters);
}

bool counters_are_in(const struct counters *counters, const struct arena *arena,
                     const struct process_memory *memory)
{
    const struct mapped_file *region = process_memory_region_at(memory, arena_counters(arena));

    return region && region->inode == counters->inode && region->access[3] == 's' &&
           region->size == counters->layout.size;
}

void counters_discard(struct counters *counters)
{
    fallocate(counters->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, page_size(),
              counters->layout.size - page_size());
}

typedef VECTOR(uint64_t) sum_list;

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
    uint32_t stub_count = counters->layout.stub_count, id;
    uint64_t key = load(counters, offset);
    uint64_t count =
        load(counters, offset + EDGE_CELL + CELL_COUNT) + load(counters, offset + EDGE_LOCKED);

    if (stub_of(key) >= stub_count)
        return;
    if (intern_count(&counters->edges) < MAX_EDGES) {
        id = intern(&counters->edges, &key, sizeof(key), NULL);
        vector_resize(sums, stub_count + intern_count(&counters->edges));
    } else if (!intern_find(&counters->edges, &key, sizeof(key), &id)) {
        sums->items[stub_of(key)] += count;
        return;
    }
    sums->items[stub_count + id] += count;
}

/* Whole pages, in which no counter is cut in two. */
static void add_range(struct counters *counters, uint64_t offset, uint64_t end, sum_list *sums)
{
    const struct counter_layout *layout = &counters->layout;
    uint64_t locked_end = GATES_SIZE + layout->stub_count * sizeof(uint64_t);

    for (offset = MAX(offset, GATES_SIZE); offset < MIN(end, locked_end);
         offset += sizeof(uint64_t))
        sums->items[(offset - GATES_SIZE) / sizeof(uint64_t)] += load(counters, offset);
    offset = MAX(offset, layout->table_offset);
    if (layout->edge_bits) {
        for (; offset < end; offset += sizeof(struct edge))
            add_edge(counters, offset, sums);
        return;
    }

    uint64_t cells = layout->lane_size / sizeof(struct cell);
    uint64_t stub = (offset - layout->table_offset) / sizeof(struct cell) % cells;
    for (; offset < end; offset += sizeof(struct cell), stub = stub + 1 < cells ? stub + 1 : 0) {
        if (stub < layout->stub_count)
            sums->items[stub] += load(counters, offset + CELL_COUNT);
    }
}

void counters_take(struct counters *counters, increase_list *increases)
{
    uint32_t stub_count = counters->layout.stub_count;
    sum_list sums = {0};

    /* Reading a hole would fill it. */
    vector_resize(&sums, stub_count + intern_count(&counters->edges));
    for (off_t start, end = 0; (start = lseek(counters->fd, end, SEEK_DATA)) >= 0;) {
        end = lseek(counters->fd, start, SEEK_HOLE);
        if (end <= start || (uint64_t)start >= counters->layout.memos_offset)
            break;
        add_range(counters, start, MIN((uint64_t)end, counters->layout.memos_offset), &sums);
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

static struct gates *gates_of(const struct counters *counters)
{
    return (struct gates *)counters->memory;
}

unsigned counters_take_rings(struct counters *counters)
{
    uint8_t *rung = gates_of(counters)->rung;
    unsigned rings = 0;

    for (unsigned gate = GATE_FORK; gate <= LAST_GATE; gate++) {
        if (__atomic_load_n(&rung[gate], __ATOMIC_RELAXED))
            rings |= (__atomic_exchange_n(&rung[gate], 0, __ATOMIC_RELAXED) != 0) << gate;
    }
    return rings;
}

bool counters_sees_waiter(struct counters *counters, unsigned gate)
{
    uint8_t *rung = &gates_of(counters)->rung[gate];
    uint64_t deadline = monotonic_now() + RING_PATIENCE;

    __atomic_store_n(rung, 0, __ATOMIC_SEQ_CST);
    while (!__atomic_load_n(rung, __ATOMIC_RELAXED)) {
        if (monotonic_now() > deadline)
            return false;
        sleep_for(20 * MICROSECOND);
    }
    return true;
}

void counters_open_gate(struct counters *counters, unsigned gate)
{
    __atomic_fetch_add(&gates_of(counters)->turn[gate], 1, __ATOMIC_SEQ_CST);
}

void counters_set_period(struct counters *counters, uint64_t period)
{
    if (__atomic_load_n(&gates_of(counters)->period, __ATOMIC_RELAXED) != period)
        __atomic_store_n(&gates_of(counters)->period, period, __ATOMIC_RELAXED);
}

void counters_set_gates(struct counters *counters, enum gate_bypass bypass)
{
    __atomic_store_n(&gates_of(counters)->bypassed, bypass, __ATOMIC_SEQ_CST);
}

bool counters_gates_are_in_use(const struct counters *counters)
{
    return __atomic_load_n(&gates_of(counters)->bypassed, __ATOMIC_RELAXED) == GATES_IN_USE;
}

bool counters_reopen_gates(struct counters *counters, uint64_t now)
{
    uint64_t *bypassed = &gates_of(counters)->bypassed, timed_out = GATES_TIMED_OUT;

    if (__atomic_load_n(bypassed, __ATOMIC_RELAXED) != GATES_TIMED_OUT) {
        counters->reopening = 0;
    } else if (!counters->reopening) {
        counters->reopening_delay =
            MIN(LAST_REOPENING, MAX(FIRST_REOPENING, 2 * counters->reopening_delay));
        counters->reopening = now + counters->reopening_delay;
        counters->timeouts++;
        return true;
    } else if (now >= counters->reopening) {
        __atomic_compare_exchange_n(bypassed, &timed_out, GATES_IN_USE, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
        counters->reopening = 0;
    }
    return false;
}
