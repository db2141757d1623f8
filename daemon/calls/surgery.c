#include "daemon/calls/surgery.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "lib/base/clock.h"
#include "lib/base/range.h"

#define AMPLE_COUNTERS (64 * MIB)
#define FRUGAL_COUNTERS (256 * KIB)

enum {
    ENVIRONMENT_LIMIT = 1 << 20
};

/* The C library turns it on only after the loader has run, and only if this tunable asks. */
static bool may_have_shadow_stack(const struct image *image)
{
    AUTO_FREE char *features = process_status(image->pid, "x86_Thread_features");

    if (!features || strstr(features, "shstk"))
        return features;

    AUTO_CLOSE int fd = process_open(image->pid, "environ", O_RDONLY);
    AUTO_FREE char *environment = reallocate(NULL, ENVIRONMENT_LIMIT, 1);
    ssize_t size = read(fd, environment, ENVIRONMENT_LIMIT);
    return size > 0 && memmem(environment, size, "SHSTK", strlen("SHSTK"));
}

static bool threads_share_a_pointer(const struct halt *halt)
{
    VECTOR(uint64_t) pointers = {0};
    bool shared = false;

    vector_each (thread, &halt->threads) {
        if (THREAD_PC(thread->registers) && THREAD_POINTER(thread->registers))
            vector_push(&pointers, THREAD_POINTER(thread->registers));
    }
    vector_sort(&pointers, compare_by_start);
    for (size_t i = 1; i < pointers.count; i++)
        shared |= pointers.items[i] == pointers.items[i - 1];
    vector_deinit(&pointers);
    return shared;
}

/* Untouched counters cost nothing, unless address space is limited or memory is locked. */
static uint64_t counter_budget(const struct halt *halt, const struct image *image)
{
    struct rlimit limit;

    if (!stubs_can_tell_threads_apart() || threads_share_a_pointer(halt))
        return 0;
    if ((prlimit(image->pid, RLIMIT_AS, NULL, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) ||
        image_status_number(image, "VmLck", 10))
        return FRUGAL_COUNTERS;
    return AMPLE_COUNTERS;
}

static bool is_live(const struct footprint *footprint, const arena_list *live)
{
    vector_each (arena, live) {
        if ((*arena)->footprint.trailer.code == footprint->trailer.code)
            return true;
    }
    return false;
}

static bool restore_all(const struct image *image, const arena_list *live, footprint_list *stale,
                        struct error *error)
{
    size_t kept = 0;
    bool ok = true;

    footprints_find(image, stale);
    vector_each (footprint, stale) {
        if (is_live(footprint, live)) {
            vector_deinit(&footprint->patches);
        } else {
            ok &= footprint_restore(footprint, image, error);
            stale->items[kept++] = *footprint;
        }
    }
    stale->count = kept;
    return ok;
}

/*
 * A signal that the borrowed thread takes meanwhile saves a pc that was already looked at, so what
 * was vacant stays so.
 */
static void unmap_vacant(struct injector *injector, const footprint_list *stale)
{
    struct resumptions resumptions;
    struct error ignored;

    if (!stale->count)
        return;
    resumptions_find(&resumptions, injector->halt, injector->image);

    AUTO_FREE bool *vacant = allocate(stale->count, sizeof(*vacant));
    for (size_t i = 0; i < stale->count; i++)
        vacant[i] = footprint_is_vacant(&stale->items[i], injector->halt, &resumptions);
    for (size_t i = 0; i < stale->count; i++) {
        if (vacant[i] && !footprint_unmap(&stale->items[i], injector, &ignored))
            break;
    }
    resumptions_deinit(&resumptions);
}

static bool connect_all(struct halt *halt, const struct image *image, const arena_list *drafts,
                        const struct conditions *conditions, struct error *error)
{
    struct resumptions resumptions;
    bool ok = true;

    resumptions_find(&resumptions, halt, image);
    for (size_t i = 0; ok && i < drafts->count; i++) {
        struct arena *arena = drafts->items[i];

        ok = arena_connect(arena, halt, image, &resumptions, conditions, error);
        if (ok)
            arena->installed = arena->taken = monotonic_now();
    }
    resumptions_deinit(&resumptions);
    return ok;
}

bool surgery_install(struct halt *halt, struct image *image, const arena_list *live,
                     const arena_list *drafts, bool callers, struct error *error)
{
    struct conditions conditions = {callers, may_have_shadow_stack(image),
                                    counter_budget(halt, image)};
    struct injector injector;
    footprint_list stale = {0};

    bool ok =
        injector_open(&injector, halt, image, error) && restore_all(image, live, &stale, error);
    if (ok)
        unmap_vacant(&injector, &stale);
    vector_each (arena, drafts)
        ok = ok && arena_build(*arena, &injector, image, &conditions, error);
    ok = ok && injector_pause(&injector, error);
    injector_close(&injector);
    footprints_deinit(&stale);
    return ok && connect_all(halt, image, drafts, &conditions, error);
}

bool surgery_remove(struct halt *halt, struct image *image, bool *holds_thread, struct error *error)
{
    struct injector injector;
    footprint_list stale = {0};
    struct error ignored;
    bool ok = restore_all(image, &(arena_list){0}, &stale, error);

    *holds_thread = false;
    vector_each (footprint, &stale)
        *holds_thread |= footprint_holds_thread(footprint, halt);

    /* Memory that stays mapped is harmless, and the next daemon tries again. */
    if (ok && injector_open(&injector, halt, image, &ignored))
        unmap_vacant(&injector, &stale);
    if (ok)
        injector_close(&injector);
    footprints_deinit(&stale);
    return ok;
}
