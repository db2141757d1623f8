#include "daemon/calls/resumption.h"

#include <fcntl.h>
#include <signal.h>

#include "daemon/calls/site.h"
#include "lib/base/range.h"
#include "lib/base/units.h"

#define MAX_STACK (8 * MIB)
#define STACKS_BUDGET (256 * MIB)
#define MAX_RESIDENT (64 * MIB)
#define MAX_RESERVED (16384 * MIB)
#define PAGE_IN_USE (UINT64_C(3) << 62) /* in pagemap: present or swapped */

enum {
    CHUNK_WORDS = 16384,
    PAGES_AT_ONCE = 4096,
    FIRST_FREE_REALTIME_SIGNAL = 34,
};

static void search(struct resumptions *found, const struct image *image, uint64_t start,
                   uint64_t end)
{
    uint64_t words[CHUNK_WORDS];

    for (start &= -sizeof(*words); start < end;
         start += (CHUNK_WORDS - SAVED_CONTEXT_WORDS + 1) * sizeof(*words)) {
        size_t size = end - start < sizeof(words) ? end - start : sizeof(words);

        saved_contexts_recognise(
            words, memory_read(memory_of(image->pid), start, words, size) / sizeof(*words),
            &found->contexts);
    }
}

struct stacks {
    range_list searched;
    uint64_t size;
};

/* The C library puts a thread's own data, and so its thread pointer, at the top of its stack. */
static void search_stack(struct resumptions *found, const struct image *image,
                         struct stacks *stacks, uint64_t sp, uint64_t thread_pointer)
{
    const struct mapped_file *region = image_region_at(image, sp);

    if (!region || !found->has_all_stacks)
        return;
    vector_each (range, &stacks->searched) {
        if (sp >= range->start && sp < range->end)
            return;
    }

    uint64_t end = region->start + region->size;
    if (thread_pointer > sp && thread_pointer < end)
        end = thread_pointer;
    if (end - sp > MAX_STACK)
        end = sp + MAX_STACK;

    vector_push(&stacks->searched, (struct range){sp, end, 0});
    stacks->size += end - sp + CODE_PAGE_SIZE;
    found->has_all_stacks = stacks->size < STACKS_BUDGET;
    search(found, image, sp, end);
}

static void search_stacks(struct resumptions *found, const struct halt *halt,
                          const struct image *image)
{
    struct stacks stacks = {0};

    vector_each (thread, &halt->threads) {
        size_t next = found->contexts.count;
        uint64_t thread_pointer = THREAD_POINTER(thread->registers);

        /* A handler on an alternate stack leads on to the stack that it interrupted. */
        search_stack(found, image, &stacks, THREAD_SP(thread->registers), thread_pointer);
        for (; next < found->contexts.count; next++)
            search_stack(found, image, &stacks, found->contexts.items[next].sp, thread_pointer);
    }
    vector_deinit(&stacks.searched);
}

/* A handler for one of these may switch to another fiber, and leave its frame on a parked stack. */
static bool may_preempt_fibers(const struct image *image)
{
    static const int signals[] = {SIGALRM, SIGVTALRM, SIGPROF, SIGURG, SIGUSR1, SIGUSR2};
    uint64_t mask = UINT64_MAX << (FIRST_FREE_REALTIME_SIGNAL - 1);

    for (size_t i = 0; i < COUNT_OF(signals); i++)
        mask |= UINT64_C(1) << (signals[i] - 1);
    return image_status_number(image, "SigCgt", 16) & mask;
}

static void search_used_pages(struct resumptions *found, const struct image *image, int pagemap,
                              uint64_t start, size_t count)
{
    uint64_t pages[PAGES_AT_ONCE];
    ssize_t size = count * sizeof(*pages);

    if (pread(pagemap, pages, size, start / CODE_PAGE_SIZE * sizeof(*pages)) != size) {
        found->complete = false;
        return;
    }
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && (pages[end] & PAGE_IN_USE))
            end++;
        if (end > first)
            search(found, image, start + first * CODE_PAGE_SIZE,
                   start + end * CODE_PAGE_SIZE + SAVED_CONTEXT_WORDS * sizeof(uint64_t));
    }
}

static void search_everywhere(struct resumptions *found, const struct image *image)
{
    AUTO_CLOSE int pagemap = process_open(image->pid, "pagemap", O_RDONLY);

    if (image_status_number(image, "RssAnon", 10) * KIB > MAX_RESIDENT ||
        image_status_number(image, "VmData", 10) * KIB > MAX_RESERVED) {
        found->complete = false;
        return;
    }
    vector_each (region, &image->maps.mappings) {
        size_t pages = strcmp(region->access, "rw-p") == 0 ? region->size / CODE_PAGE_SIZE : 0;

        for (size_t done = 0; done < pages; done += PAGES_AT_ONCE)
            search_used_pages(found, image, pagemap, region->start + done * CODE_PAGE_SIZE,
                              pages - done < PAGES_AT_ONCE ? pages - done : PAGES_AT_ONCE);
    }
}

void resumptions_find(struct resumptions *found, const struct halt *halt, const struct image *image)
{
    *found = (struct resumptions){.has_all_stacks = true};
    search_stacks(found, halt, image);
    found->complete = found->has_all_stacks;
    if (may_preempt_fibers(image))
        search_everywhere(found, image);
    vector_sort(&found->contexts, compare_by_start);
}

void resumptions_deinit(struct resumptions *found)
{
    vector_deinit(&found->contexts);
}

bool resumptions_within(const struct resumptions *found, uint64_t start, uint64_t end)
{
    size_t count = count_up_to(&found->contexts, end - 1);

    return count && found->contexts.items[count - 1].pc >= start;
}
