#include "daemon/runtimes/ghc/callers.h"

#include "daemon/runtimes/named_code.h"

enum {
    MAX_CHAIN = 64,
    MAX_SEARCHES = 64, /* that go through the rest of the stack in vain */
};

/* A function, its only referrer, that one's only referrer, and so on. */
struct chain {
    struct haskell_frame links[MAX_CHAIN];
    size_t count;
};

struct telling {
    struct walk *walk;
    struct haskell_frame last;
    bool has_marker;
};

void haskell_file_deinit(struct haskell_file *file)
{
    id_map_each (struct code, marker, &file->markers)
        code_release(marker);
    id_map_deinit(&file->markers);
    haskell_table_deinit(&file->table);
}

static const struct haskell_function_row *row_of(struct haskell_frame frame)
{
    return &frame.file->table.functions.items[frame.function];
}

static bool are_one_function(struct haskell_frame left, struct haskell_frame right)
{
    return left.file == right.file && left.function == right.function;
}

/* `chain->count` if it is not there. */
static size_t place_in(const struct chain *chain, struct haskell_frame frame)
{
    size_t place = 0;

    while (place < chain->count && !are_one_function(chain->links[place], frame))
        place++;
    return place;
}

static void follow_referrers(struct chain *chain, struct haskell_frame frame)
{
    for (chain->count = 0; chain->count < MAX_CHAIN && place_in(chain, frame) == chain->count;) {
        const struct haskell_function_row *row = row_of(frame);

        chain->links[chain->count++] = frame;
        if (row->referrer_count != 1)
            break;
        frame = (struct haskell_frame){frame.file, row->referrers->function,
                                       row->referrers->address, false};
    }
}

static bool is_root(struct haskell_frame frame)
{
    return *row_of(frame)->label && !row_of(frame)->referrer_count;
}

/* A recursion's depth is the length of some list, and would only make each stack differ. */
static void add(struct telling *self, struct haskell_frame frame)
{
    if (!are_one_function(frame, self->last))
        vector_push(self->walk->stack, (struct frame){&frame.file->object->code, {frame.address}});
    self->last = frame;
}

static void add_links(struct telling *self, const struct chain *chain, size_t end)
{
    for (size_t i = 1; i < end; i++)
        add(self, chain->links[i]);
}

static void add_candidates(struct telling *self)
{
    struct haskell_file *file = self->last.file;
    const struct haskell_function_row *row = row_of(self->last);
    const char *labels[MAX_REFERRERS];

    if (self->has_marker || row->referrer_count < 2)
        return;
    if (!id_map_get(&file->markers, self->last.function)) {
        for (size_t i = 0; i < row->referrer_count; i++)
            labels[i] = file->table.functions.items[row->referrers[i].function].label;
        id_map_put(&file->markers, self->last.function,
                   candidates_code_create(labels, row->referrer_count, true));
    }
    vector_push(self->walk->stack,
                (struct frame){.code = id_map_get(&file->markers, self->last.function)});
    self->has_marker = true;
}

bool callers_add(struct walk *walk, const haskell_frames *found)
{
    struct telling self = {.walk = walk};
    struct chain chain;
    unsigned searches = 0;

    for (size_t i = 0; i < found->count;) {
        struct haskell_frame frame = found->items[i++];
        size_t next = i;

        add(&self, frame);
        if (i < found->count && are_one_function(frame, found->items[i]))
            continue;
        follow_referrers(&chain, frame);

        bool may_skip = frame.is_thunk && searches < MAX_SEARCHES &&
                        (*row_of(frame)->label || row_of(frame)->referrer_count);
        while (may_skip && next < found->count &&
               place_in(&chain, found->items[next]) == chain.count)
            next++;

        size_t place = next < found->count ? place_in(&chain, found->items[next]) : chain.count;
        if (place < chain.count) {
            add_links(&self, &chain, place);
            i = next;
        } else if (next == found->count) {
            add_links(&self, &chain, chain.count);
            if (is_root(self.last))
                return true;
            if (i < found->count)
                add_candidates(&self);
            searches++;
        }
    }
    return false;
}
