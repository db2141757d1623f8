#include "daemon/runtimes/perf_map/unlisted.h"

static struct unlisted_code *unlisted_of(struct code *code)
{
    return CONTAINER_OF(code, struct unlisted_code, code);
}

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    struct code *whole = &unlisted_of(code)->object->code;

    whole->operations->name(whole, address, names);
}

static void destroy(struct code *code)
{
    struct unlisted_code *unlisted = unlisted_of(code);

    listing_release(unlisted->listing);
    code_release(&unlisted->object->code);
    free(unlisted);
}

static bool look_again(struct code *code)
{
    struct listing *listing = unlisted_of(code)->listing;

    listing_read_all(listing);
    return !listing_is_awaited(listing);
}

static struct frame settle(struct frame frame, uint64_t time)
{
    struct unlisted_code *unlisted = unlisted_of(frame.code);
    const struct placement *placed = jit_map_find(&unlisted->listing->code, frame.address, time);

    return (struct frame){.code = placed ? placed->code : &unlisted->object->code};
}

static const struct late_naming late_naming = {look_again, settle};
static const struct code_operations operations = {
    .name = name_address, .destroy = destroy, .late_naming = &late_naming};

struct unlisted_code *unlisted_code_create(struct listing *listing, struct object *object)
{
    struct unlisted_code *unlisted = allocate(1, sizeof(*unlisted));

    code_init(&unlisted->code, &operations);
    code_retain(&object->code);
    unlisted->listing = listing_retain(listing);
    unlisted->object = object;
    return unlisted;
}
