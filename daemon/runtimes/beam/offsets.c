#include "daemon/runtimes/beam/offsets.h"

#include <sys/param.h>

#include "arch/runtimes.h"
#include "daemon/unwind/live_code.h"
#include "lib/base/range.h"

enum {
    FIELD_COUNT = 96, /* all that is sought is near the start of its struct */
    RUN_QUEUE_REACH = 12,
    REGISTRATION_REACH = 12,
    MAX_SLEEPING_HEAP = 1 << 20,
    MAX_VARIABLES = 1 << 17,
    MAX_POINTERS = 1 << 13,
    MAX_READS = 1 << 15, /* or memory full of near matches could hold the daemon up for hours */
    LOWEST_POINTER = 1 << 16,
    IMMEDIATE_TAG_MASK = 0xf,
    PID_TAG = 3,
};

typedef VECTOR(uint64_t) pointer_list;

struct search {
    struct memory_stand_in rationed;
    struct target_memory target, memory; /* the latter reads through `rationed` */
    size_t reads;

    const struct beam_emulator *emulator;
    uint64_t bias, normal_exit;
    pointer_list run_queues;
    struct beam_settings *offsets;
    struct beam_atoms *atoms;

    /* The struct being tried. */
    uint64_t address, fields[FIELD_COUNT];
};

static size_t read_rationed(struct memory_stand_in *self, uint64_t address, void *bytes,
                            size_t size)
{
    struct search *search = CONTAINER_OF(self, struct search, rationed);

    return search->reads++ < MAX_READS ? memory_read(search->target, address, bytes, size) : 0;
}

/* The distinct values of these variables that could point at allocated memory, in order. */
static pointer_list read_pointers(const struct search *search, struct range variables)
{
    size_t count = MIN((variables.end - variables.start) / WORD_SIZE, MAX_VARIABLES);
    AUTO_FREE uint64_t *words = allocate(count + 1, WORD_SIZE);
    uint64_t start = variables.start + search->bias;
    pointer_list pointers = {0};

    memory_read(search->memory, start, words, count * WORD_SIZE);
    qsort(words, count, WORD_SIZE, compare_by_start);
    for (size_t i = 0; i < count && pointers.count < MAX_POINTERS; i++) {
        if (words[i] != words[i + 1] && words[i] % WORD_SIZE == 0 && words[i] >= LOWEST_POINTER &&
            words[i] - start >= count * WORD_SIZE)
            vector_push(&pointers, words[i]);
    }
    return pointers;
}

/* Tries each struct that one of these variables points at. */
static bool find_struct(struct search *search, struct range variables,
                        bool (*matches)(const struct search *))
{
    pointer_list pointers = read_pointers(search, variables);
    bool found = false;

    for (size_t i = 0; i < pointers.count && !found; i++) {
        search->address = pointers.items[i];
        found = memory_read_exactly(search->memory, search->address, search->fields,
                                    sizeof(search->fields)) &&
                matches(search);
    }
    vector_deinit(&pointers);
    return found;
}

/*
 * A process starts with its pid. Its heap grows up towards its stack, which ends with the return
 * address that ends a process.
 */
static bool is_process(const struct search *search)
{
    const uint64_t *at = search->fields;

    if ((at[0] & IMMEDIATE_TAG_MASK) != PID_TAG || at[0] == PID_TAG)
        return false;
    for (size_t i = 1; i < FIELD_COUNT; i++) {
        if (at[i - 1] < LOWEST_POINTER || at[i - 1] > at[i])
            continue;
        for (size_t end = i + 1; end < FIELD_COUNT && at[i] - at[i - 1] < MAX_SLEEPING_HEAP;
             end++) {
            if (at[i] < at[end] && at[end] - at[i - 1] < MAX_SLEEPING_HEAP &&
                memory_word(search->memory, at[end] - WORD_SIZE) == search->normal_exit) {
                search->offsets->stack_pointer = i * WORD_SIZE;
                search->offsets->stack_end = end * WORD_SIZE;
                return true;
            }
        }
    }
    return false;
}

static bool holds_run_queue(const struct search *search, const uint64_t *fields)
{
    const pointer_list *queues = &search->run_queues;

    for (size_t i = 0; i < RUN_QUEUE_REACH && queues->count; i++) {
        if (bsearch(fields + i, queues->items, queues->count, WORD_SIZE, compare_by_start))
            return true;
    }
    return false;
}

/* After the process come the scheduler's type, its two numbers and, soon after, its run queue. */
static bool find_current_process(const struct search *search)
{
    for (size_t i = 0; i + RUN_QUEUE_REACH < FIELD_COUNT; i++) {
        const uint64_t *at = search->fields + i;

        if ((uint32_t)at[1] == 0 && at[2] == 1 && at[3] == 0 && holds_run_queue(search, at)) {
            search->offsets->current_process = i * WORD_SIZE;
            return true;
        }
    }
    return false;
}

/* The first scheduler holds its thread's id, and that thread holds the scheduler. */
static bool is_scheduler(const struct search *search)
{
    struct live_code live = live_code_of(search->memory);

    if (!find_current_process(search))
        return false;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (find_thread_variable(&live.code, search->fields[i], search->emulator->thread_local_size,
                                 search->address, &search->offsets->scheduler))
            return true;
    }
    return false;
}

bool beam_offsets_find(struct target_memory memory, const struct beam_emulator *emulator,
                       uint64_t bias, uint64_t normal_exit, struct beam_settings *offsets)
{
    struct search search = {.rationed = {read_rationed},
                            .target = memory,
                            .memory.stand_in = &search.rationed,
                            .emulator = emulator,
                            .bias = bias,
                            .normal_exit = normal_exit,
                            .offsets = offsets};

    search.run_queues = read_pointers(&search, emulator->run_queues);

    bool found = find_struct(&search, emulator->schedulers, is_scheduler) &&
                 find_struct(&search, emulator->sleeping_process, is_process);
    vector_deinit(&search.run_queues);
    return found;
}

static bool is_atom_table(const struct search *search)
{
    return beam_atoms_adopt(search->atoms, search->memory, search->address);
}

/* The dictionary, here none, comes before the clock, count and token of sequential tracing. */
static bool find_initial_call(const struct search *search)
{
    const uint64_t *at = search->fields;

    for (size_t i = 1; i + 2 < FIELD_COUNT; i++) {
        AUTO_FREE char *name = beam_atoms_function(search->atoms, search->memory,
                                                   (struct beam_call){at[i], at[i + 1], at[i + 2]});

        if (!name || strcmp(name, "erts_code_purger:start/0") != 0)
            continue;
        for (size_t token = i - 1; token >= 3 && token + 3 >= i; token--) {
            if (at[token] == BEAM_NIL && !at[token - 1] && !at[token - 2] && !at[token - 3]) {
                search->offsets->initial_call = i * WORD_SIZE;
                search->offsets->dictionary = (token - 3) * WORD_SIZE;
                return true;
            }
        }
    }
    return false;
}

/* It is a process that every VM starts and registers. */
static bool is_code_purger(const struct search *search)
{
    if ((search->fields[0] & IMMEDIATE_TAG_MASK) != PID_TAG || !find_initial_call(search))
        return false;
    for (size_t i = 1; i < REGISTRATION_REACH; i++) {
        uint64_t name = memory_word(search->memory, search->fields[i] + BEAM_REGISTERED_NAME);

        if (name == search->fields[search->offsets->initial_call / WORD_SIZE]) {
            search->offsets->registration = i * WORD_SIZE;
            return true;
        }
    }
    return false;
}

bool beam_offsets_find_names(struct target_memory memory, const struct beam_emulator *emulator,
                             uint64_t bias, struct beam_atoms *atoms, struct beam_settings *offsets)
{
    struct search search = {.rationed = {read_rationed},
                            .target = memory,
                            .memory.stand_in = &search.rationed,
                            .emulator = emulator,
                            .bias = bias,
                            .offsets = offsets,
                            .atoms = atoms};

    return (atoms->pages || find_struct(&search, emulator->atoms, is_atom_table)) &&
           find_struct(&search, emulator->sleeping_process, is_code_purger);
}
