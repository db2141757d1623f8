#include "daemon/inject/patch/signal_returns.h"

#include <sys/param.h>

#include "daemon/core/target_memory.h"
#include "lib/base/clock.h"

#define MAX_RESIDENT (16384 * MIB)
#define MAX_RESERVED (262144 * MIB)

enum {
    CHUNK_WORDS = 16384,
    PAGES_AT_ONCE = 4096,
};

static bool search_pages(const struct return_search *search, uint64_t start, uint64_t end,
                         address_list *found)
{
    uint64_t words[CHUNK_WORDS], code_size = search->code.end - search->code.start;

    for (; start < end; start += (CHUNK_WORDS - SAVED_CONTEXT_WORDS + 1) * sizeof(*words)) {
        size_t count = memory_read(memory_of(search->memory->pid), start, words,
                                   MIN(end - start, sizeof(words))) /
                       sizeof(*words);

        saved_contexts_recognise(words, count, found);
        for (size_t i = 0; code_size && i < count; i++) {
            if (words[i] - search->code.start < code_size)
                vector_push(found, words[i]);
        }
        if (monotonic_now() > search->deadline)
            return false;
    }
    return true;
}

/* Reading a page that was never touched would map it. */
static bool search_region(const struct return_search *search, const struct mapped_file *region,
                          address_list *found)
{
    size_t pages = region->size / page_size();
    uint64_t run = 0, address = region->start;
    page_flags own = {0};
    bool is_whole = true;

    for (size_t i = 0; i < pages && is_whole; i++, address += page_size()) {
        if (i % PAGES_AT_ONCE == 0)
            is_whole = monotonic_now() < search->deadline &&
                       process_memory_own_pages(search->memory, address,
                                                MIN(pages - i, PAGES_AT_ONCE), &own);
        if (is_whole && own.items[i % PAGES_AT_ONCE]) {
            run = run ?: address;
        } else if (run) {
            is_whole = is_whole && search_pages(search, run, address, found);
            run = 0;
        }
    }
    is_whole = is_whole && (!run || search_pages(search, run, address, found));
    vector_deinit(&own);
    return is_whole;
}

static bool may_be_stack(const struct mapped_file *region)
{
    return region->access[1] == 'w' && region->access[3] == 'p';
}

bool signal_returns_find(const struct return_search *search, address_list *found)
{
    const struct process_memory *memory = search->memory;
    uint64_t reserved = 0;

    vector_each (region, &memory->maps.mappings)
        reserved += may_be_stack(region) ? region->size : 0;
    if (reserved > MAX_RESERVED || status_number(memory->pid, "RssAnon", 10) * KIB > MAX_RESIDENT)
        return false;
    vector_each (region, &memory->maps.mappings) {
        if (may_be_stack(region) && !search_region(search, region, found))
            return false;
    }
    return true;
}
