#include "lib/trace/renamed.h"

#define DISPUTED UINT32_MAX

struct renaming {
    struct definitions *all;
    struct trace_namer *namer;
    struct intern_table strings, functions; /* the new ones */
    size_t old_string_count, old_function_count;
    __typeof__(((struct definitions *)0)->locations) locations;
    uint32_t *successors; /* for each old function, the new one that all its locations became */
    named_frames names;
};

static uint32_t define_string(struct renaming *self, const char *text)
{
    size_t length = text ? strnlen(text, TRACE_MAX_STRING_SIZE) : 0;
    bool added = false;
    uint32_t index = length ? intern(&self->strings, text, length, &added) : 0;

    if (added) {
        vector_push(&self->all->strings, self->all->text.count);
        vector_append(&self->all->text, text, length);
        vector_push(&self->all->text, '\0');
    }
    return length ? self->old_string_count + index + 1 : 0;
}

static uint32_t define_function(struct renaming *self, const struct trace_function *function,
                                uint32_t object)
{
    struct stored_function row = {function->kind, .object = object, .line = function->line};
    bool added;

    row.name = define_string(self, function->name);
    row.module = define_string(self, function->module);
    row.file = define_string(self, function->file);
    row.variant = define_string(self, function->variant);
    row.shared_with = define_string(self, function->shared_with);
    row.package = define_string(self, function->package);

    uint32_t index = intern(&self->functions, &row, sizeof(row), &added);
    if (added)
        vector_push(&self->all->functions, row);
    return self->old_function_count + index + 1;
}

/* Defines the location's chain of inlined calls, and returns its real function; or else 0. */
static uint32_t define_named(struct renaming *self, struct stored_location old)
{
    struct stored_function stored = self->all->functions.items[old.function - 1];
    AUTO_FREE char *object = copy_string(definitions_string(self->all, stored.object));
    uint32_t real = 0;

    self->names.count = 0;
    if (stored.kind == TRACE_UNNAMED && !old.inlined_into)
        self->namer->name(self->namer, object, definitions_string(self->all, old.build_id),
                          old.address, &self->names);
    for (size_t i = 0; i < self->names.count; i++) {
        const struct named_frame *frame = &self->names.items[i];
        struct stored_location row = {define_function(self, &frame->function, stored.object),
                                      i ? self->locations.count : 0, .line = frame->line};

        row.file = define_string(self, frame->file);
        vector_push(&self->locations, row);
        real = real ?: row.function;
    }
    return real;
}

static void rename_locations(struct renaming *self)
{
    struct definitions *all = self->all;
    AUTO_FREE uint32_t *new_ids = allocate(all->locations.count + 1, sizeof(*new_ids));

    for (size_t i = 0; i < all->locations.count; i++) {
        struct stored_location old = all->locations.items[i];
        uint32_t real = old.build_id ? define_named(self, old) : 0;
        uint32_t *successor = &self->successors[old.function - 1];

        old.inlined_into = new_ids[old.inlined_into];
        if (!real)
            vector_push(&self->locations, old);
        if (old.build_id)
            *successor = real && (!*successor || *successor == real) ? real : DISPUTED;
        new_ids[i + 1] = self->locations.count;
    }
    vector_each (node, &all->nodes)
        node->location = new_ids[node->location];
    vector_deinit(&all->locations);
    all->locations = self->locations;
}

const char *definitions_rename(struct definitions *all, struct trace_namer *namer)
{
    AUTO_FREE uint32_t *successors = allocate(all->functions.count, sizeof(*successors));
    struct renaming self = {all, namer, .old_string_count = all->strings.count,
                            .old_function_count = all->functions.count, .successors = successors};

    rename_locations(&self);

    /* Counts of calls refer to functions themselves. */
    for (size_t i = 0; i < self.old_function_count; i++) {
        if (successors[i] && successors[i] != DISPUTED)
            all->functions.items[i] = all->functions.items[successors[i] - 1];
    }
    intern_deinit(&self.strings);
    intern_deinit(&self.functions);
    vector_deinit(&self.names);
    if (all->text.count > TRACE_MAX_STRING_BYTES || all->strings.count > TRACE_MAX_DEFINITIONS ||
        all->functions.count > TRACE_MAX_DEFINITIONS ||
        all->locations.count > TRACE_MAX_DEFINITIONS)
        return "with its names it would be past the limits of the format";
    return NULL;
}
