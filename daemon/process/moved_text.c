#include "daemon/process/moved_text.h"

#include <sys/param.h>

#include "daemon/process/file_identity.h"
#include "lib/base/units.h"

#define HUGE_PAGE_SIZE (2 * MIB)
#define TIME_TO_COPY SECOND
#define CHECK_INTERVAL (2 * MILLISECOND)

enum {
    MAX_SUSPECTS = 256,
    PROBE_COUNT = 8,
    PROBE_SIZE = 256,
    LEAST_PERCENT_EQUAL = 80, /* breakpoints and patches change some bytes */
};

enum verdict {
    VERDICT_COPY,
    VERDICT_OTHER_CODE,
    VERDICT_UNREADABLE,
};

/* Such memory may be called [anon:NAME], or have a deleted file of hugetlbfs or memfd. */
static bool may_be_copy(const struct mapped_file *map)
{
    return map->access[2] != '-' && (map->path[0] != '[' || map->path[1] == 'a') &&
           (!map->inode || mapped_file_is_deleted(map));
}

/* Compares bytes from all over the part of the mapping that is the object's code. */
static enum verdict compare_with_file(pid_t pid, const struct mapping *mapping)
{
    size_t compared = 0, equal = 0;

    vector_each (segment, &mapping->object->summary.code) {
        uint64_t start = MAX(mapping->start, segment->address + mapping->bias);
        uint64_t end = MIN(mapping->end, segment->address + mapping->bias + segment->size);
        size_t size = MIN(PROBE_SIZE, end - start);

        for (unsigned probe = 0; probe < PROBE_COUNT && start < end; probe++) {
            uint64_t address = start + (end - start - size) / (PROBE_COUNT - 1) * probe;
            uint8_t in_file[PROBE_SIZE], in_memory[PROBE_SIZE];

            if (memory_read(memory_of(pid), address, in_memory, size) != size)
                return VERDICT_UNREADABLE;
            if (!object_read_code(mapping->object, address - mapping->bias, in_file, size))
                return VERDICT_OTHER_CODE;
            /* Fresh memory is all zeros, and so is much padding. */
            for (size_t i = 0; i < size; i++) {
                compared += in_file[i] || in_memory[i];
                equal += in_file[i] && in_file[i] == in_memory[i];
            }
        }
        if (compared)
            break;
    }
    return equal && 100 * equal >= LEAST_PERCENT_EQUAL * compared ? VERDICT_COPY
                                                                  : VERDICT_OTHER_CODE;
}

static void add_suspect(struct process *process, struct suspect suspect)
{
    if (process->suspects.count == MAX_SUSPECTS)
        return;
    code_retain(&suspect.mapping.object->code);
    vector_push(&process->suspects, suspect);
}

static void drop_suspects(struct process *process, uint64_t start, uint64_t end)
{
    for (size_t i = process->suspects.count; i-- > 0;) {
        const struct mapping *mapping = &process->suspects.items[i].mapping;

        if (mapping->start < end && start < mapping->end) {
            code_release(&mapping->object->code);
            vector_remove(&process->suspects, i, 1);
        }
    }
}

void moved_text_notice(struct process *process, const struct mapped_file *map,
                       const struct object *object)
{
    uint64_t end = map->start + map->size;

    if (!may_be_copy(map)) {
        drop_suspects(process, map->start, end);
        return;
    }
    for (const struct mapping *old = address_space_find_from(&process->space, map->start);
         old && old->start < end; old = address_space_find_from(&process->space, old->end)) {
        struct mapping part = {MAX(old->start, map->start), MIN(old->end, end), old->bias,
                               old->object};

        if (old->object != object && old->object->file.fd >= 0)
            add_suspect(process, (struct suspect){part, map->time + TIME_TO_COPY,
                                                  .is_likely = !strstr(
                                                      basename(old->object->file.path), ".so")});
    }
}

static void suspect_neighbour(struct process *process, struct object_store *store,
                              const struct mapped_file *map, const struct mapped_file *neighbour)
{
    if (!neighbour->inode ||
        MAX(map->start, neighbour->start) >
            MIN(map->start + map->size, neighbour->start + neighbour->size) + HUGE_PAGE_SIZE)
        return;

    struct object *object = object_store_get(store, process, neighbour);
    const struct mapping *present = address_space_find(&process->space, map->start);
    if (object->summary.code.count && present && present->object != object) {
        /* The copy starts within the code, with the code, or with the file; or it is not PIE. */
        uint64_t biases[] = {
            object_bias(object, neighbour->start, neighbour->size, neighbour->offset),
            map->start - (object->summary.code.items[0].address & -(uint64_t)getpagesize()),
            map->start,
            0,
        };

        for (size_t i = 0; i < COUNT_OF(biases); i++) {
            struct mapping mapping = {map->start, map->start + map->size, biases[i], object};

            if (compare_with_file(process->pid, &mapping) == VERDICT_COPY) {
                add_suspect(process, (struct suspect){mapping, .is_likely = true});
                break;
            }
        }
    }
    code_release(&object->code);
}

void moved_text_survey(struct process *process, struct object_store *store, const struct maps *maps)
{
    const struct mapped_file *items = maps->mappings.items;

    for (size_t i = 0; i < maps->mappings.count; i++) {
        size_t before = process->suspects.count;

        if (!may_be_copy(&items[i]))
            continue;
        if (i)
            suspect_neighbour(process, store, &items[i], &items[i - 1]);
        if (i + 1 < maps->mappings.count && process->suspects.count == before)
            suspect_neighbour(process, store, &items[i], &items[i + 1]);
    }
}

bool moved_text_confirm(struct process *process, uint64_t now, struct mapping *moved)
{
    for (size_t i = process->suspects.count; i-- > 0;) {
        struct suspect *suspect = &process->suspects.items[i];

        if (now < suspect->next_check)
            continue;
        suspect->next_check = now + CHECK_INTERVAL;

        /* A process that has left cannot be read, but it never unloaded its own program. */
        struct mapping mapping = suspect->mapping;
        enum verdict verdict = compare_with_file(process->pid, &mapping);
        suspect->is_likely &= verdict != VERDICT_OTHER_CODE;

        bool is_true =
            verdict == VERDICT_COPY || (verdict == VERDICT_UNREADABLE && suspect->is_likely);
        if (!is_true && now < suspect->deadline)
            continue;

        vector_remove(&process->suspects, i, 1);
        if (is_true) {
            *moved = mapping;
            return true;
        }
        code_release(&mapping.object->code);
    }
    return false;
}

void moved_text_inherit(struct process *child, const struct process *parent)
{
    vector_each (suspect, &parent->suspects)
        add_suspect(child, *suspect);
}

void moved_text_forget(struct process *process)
{
    drop_suspects(process, 0, UINT64_MAX);
    vector_deinit(&process->suspects);
}
