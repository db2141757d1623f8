#include "analyzer/model/names/short_names.h"

#include "analyzer/model/names/name_syntax.h"
#include "analyzer/model/names/names.h"

enum {
    LONGEST_HELPFUL = 120, /* a name that needs more to be told apart gets a qualifier instead */
};

typedef VECTOR(char) text_buffer;

/* How deep template arguments are written, and whether parameters are. */
struct detail {
    unsigned depth;
    bool parameters;
};

/* NOLINTNEXTLINE(misc-no-recursion): each level takes from the depth or drops the parameters */
static void write_parts(text_buffer *out, struct name_reader reader, struct detail detail)
{
    for (struct name_part part; name_read_part(&reader, &part);) {
        bool is_kept = part.kind == PART_ARGUMENTS
                           ? detail.depth
                           : part.kind == PART_PARAMETERS && detail.parameters;

        if (part.kind == PART_TEXT)
            vector_append(out, part.start, part.end - part.start);
        if (!is_kept)
            continue;
        vector_append(out, part.start, part.inside - part.start);
        write_parts(out, (struct name_reader){reader.start, part.inside, .end = part.inside_end},
                    (struct detail){detail.depth - (part.kind == PART_ARGUMENTS), false});
        vector_append(out, part.inside_end, part.end - part.inside_end);
    }
}

char *name_in_detail(const char *name, unsigned detail)
{
    text_buffer out = {0};

    if (detail >= NAME_DETAILS)
        return copy_string(name);
    write_parts(&out, (struct name_reader){name, name, .end = name + strlen(name)},
                (struct detail){detail / 2, detail % 2});
    vector_push(&out, '\0');
    return out.items;
}

struct spelling {
    const char *name; /* of the first function that has this spelling */
    bool is_ambiguous;
};

/* Settles those of `open` that this much detail tells from all the others in it. */
static size_t settle(struct profile *profile, struct function **open, size_t count, unsigned detail)
{
    CLEANUP(intern_deinit) struct intern_table ids = {0};
    AUTO_FREE struct spelling *spellings = allocate(count, sizeof(*spellings));
    AUTO_FREE uint32_t *id_of = allocate(count, sizeof(*id_of));
    size_t left = 0;

    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = name_in_detail(open[i]->name, detail);
        AUTO_FREE char *key = format_string("%s\n%s", open[i]->module, text);
        struct spelling *spelling = &spellings[id_of[i] = intern_string(&ids, key, NULL)];

        spelling->name = spelling->name ?: open[i]->name;
        spelling->is_ambiguous |= strcmp(spelling->name, open[i]->name) != 0;
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = strchr(intern_key(&ids, id_of[i], NULL), '\n') + 1;
        bool is_settled = !spellings[id_of[i]].is_ambiguous && strlen(text) <= LONGEST_HELPFUL;

        if (is_settled || !detail)
            open[i]->short_name = profile_keep(profile, copy_string(text));
        if (!is_settled)
            open[left++] = open[i];
    }
    return left;
}

void shorten_names(struct profile *profile)
{
    AUTO_FREE struct function **open = allocate(profile->functions.count, sizeof(*open));
    size_t count = 0;

    vector_each (function, &profile->functions) {
        if (may_be_shortened(function))
            open[count++] = function;
    }
    for (unsigned detail = 0; detail <= NAME_DETAILS && count; detail++)
        count = settle(profile, open, count, detail);
    vector_each (function, &profile->functions) {
        if (may_be_shortened(function))
            name_function(profile->strings, function);
    }
}
