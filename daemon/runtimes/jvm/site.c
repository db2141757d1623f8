#include "daemon/runtimes/jvm/site.h"

#include <sys/param.h>

enum {
    MAX_INLINE_DEPTH = 256,
    MAX_JUMPS = 3,
    ENTRY_INDEX = -1, /* bytecode indexes are stored from this */
};

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    const struct jvm_site *site = CONTAINER_OF(code, struct jvm_site, code);

    (void)address;
    for (size_t i = site->scopes.count; i-- > 0;)
        vector_push(names, jvm_method_at(site->scopes.items[i].method, site->scopes.items[i].line));
}

static void destroy(struct code *code)
{
    struct jvm_site *site = CONTAINER_OF(code, struct jvm_site, code);

    vector_each (scope, &site->scopes)
        code_release(&scope->method->code);
    vector_deinit(&site->scopes);
    free(site);
}

static const struct code_operations operations = {.name = name_address, .destroy = destroy};

/* The first at `pc` or after it; or NULL. */
static const struct jvm_place *place_from(const struct jvm_blob *blob, uint64_t pc)
{
    size_t before = count_up_to(&blob->places, pc - 1);

    return before < blob->places.count ? &blob->places.items[before] : NULL;
}

uint64_t jvm_noted_scope(const struct jvm_blob *blob, uint64_t pc)
{
    const struct jvm_place *place = place_from(blob, pc);

    return place && place->pc == pc ? place->scope : 0;
}

/*
 * By default the compilers note only calls and safepoints. The next that the thread will get to is
 * the best evidence. The next by address may be a rare path of any other inlined method.
 */
static uint64_t nearest_scope(struct jvm_blob *blob, uint64_t pc)
{
    const struct jvm_place *place = place_from(blob, pc);

    for (int jumps = 0; jumps < MAX_JUMPS; jumps++) {
        uint64_t goal = place ? place->pc : blob->range.end;
        uint64_t stop = hotspot_next_stop(&blob->code, pc, goal);

        if (stop == goal)
            break;
        if (!range_holds(blob->range, stop))
            return 0;
        pc = stop;
        place = place_from(blob, pc);
    }
    return place ? place->scope : 0;
}

struct jvm_spot *jvm_spot_at(struct jvm_blob *blob, uint64_t pc)
{
    struct jvm_spot *spot = id_map_get(&blob->spots, pc);

    if (spot)
        return spot;
    spot = allocate(1, sizeof(*spot));
    spot->way = hotspot_compiled_way(&blob->code, blob->range, pc, blob->frame_size, false);
    spot->scope = nearest_scope(blob, pc);
    id_map_put(&blob->spots, pc, spot);
    return spot;
}

static bool add_scope(struct jvm_catalogue *catalogue, struct jvm_site *site, uint64_t address,
                      int64_t index)
{
    struct jvm_method *method = jvm_catalogue_find_any(catalogue, address);

    if (!method || index > (int64_t)(method->bytecode.end - method->bytecode.start))
        return false;
    code_retain(&method->code);
    vector_push(&site->scopes, (struct jvm_scope){method, jvm_method_line(method, index)});
    site->since = MAX(site->since, method->since);
    return true;
}

/* A scope starts with its caller's offset, its method's number from 1, and a bytecode index. */
static bool add_scopes(struct jvm_catalogue *catalogue, const struct jvm_blob *blob,
                       struct jvm_site *site, uint64_t offset)
{
    unsigned version = catalogue->reader->layout.version;

    while (offset) {
        struct cursor stream = cursor_over(blob->scopes.items, blob->scopes.count);
        struct cursor metadata = cursor_over(blob->metadata.items, blob->metadata.count);

        cursor_take(&stream, offset);
        offset = jvm_compressed(&stream, version);
        cursor_take(&metadata, (jvm_compressed(&stream, version) - 1) * (size_t)WORD_SIZE);

        int32_t index = jvm_compressed(&stream, version) + ENTRY_INDEX;
        uint64_t method = cursor_integer(&metadata, WORD_SIZE);
        if (stream.failed || metadata.failed || site->scopes.count == MAX_INLINE_DEPTH ||
            (!offset && method != blob->method) || !add_scope(catalogue, site, method, index))
            return false;
    }
    return true;
}

struct jvm_site *jvm_site_of(struct jvm_catalogue *catalogue, struct jvm_blob *blob, uint64_t scope)
{
    struct jvm_site *site = id_map_get(&blob->sites, scope);

    if (site)
        return site;
    site = allocate(1, sizeof(*site));
    code_init(&site->code, &operations);
    if (scope ? !add_scopes(catalogue, blob, site, scope)
              : !add_scope(catalogue, site, blob->method, ENTRY_INDEX)) {
        code_release(&site->code);
        return NULL;
    }
    id_map_put(&blob->sites, scope, site);
    return site;
}
