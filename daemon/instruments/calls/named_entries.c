#include "daemon/instruments/calls/named_entries.h"

#include "objects/tables/names.h"

/* A piece of news, which is read as it is written. */
struct news_entry {
    struct entry entry;
    char *name;
    size_t size;
    uint8_t bytes[];
};

static void destroy(struct entry *entry)
{
    struct news_entry *self = CONTAINER_OF(entry, struct news_entry, entry);

    free(self->name);
    free(self);
}

static struct news_entry *create(struct cursor news,
                                 void (*write)(struct entry *, struct symbolizer *))
{
    struct news_entry *self = allocate(1, sizeof(*self) + news.left);

    self->entry = (struct entry){write, .destroy = destroy};
    self->size = news.left;
    cursor_copy(&news, self->bytes, self->size);
    return self;
}

static struct cursor news_in(struct entry *entry)
{
    struct news_entry *self = CONTAINER_OF(entry, struct news_entry, entry);

    return cursor_over(self->bytes, self->size);
}

static uint32_t define_next(struct symbolizer *symbolizer, struct cursor *news, const char *object)
{
    struct trace_function function = function_read(news, object);

    return trace_define_function(symbolizer_writer(symbolizer), &function);
}

static void write_module(struct entry *entry, struct symbolizer *symbolizer)
{
    struct cursor news = news_in(entry);

    for (const char *object = cursor_string(&news); news.left; symbolizer_pause(symbolizer)) {
        uint32_t function = define_next(symbolizer, &news, object);
        const char *refusal = cursor_string(&news);

        trace_write_coverage(symbolizer_writer(symbolizer),
                             &(struct trace_coverage){function, !*refusal, false, refusal});
    }
}

/* A later version of a module takes the place of the earlier one in the files to come. */
void post_module(struct recorder *recorder, struct cursor news, struct coverage_totals *totals)
{
    struct module_news about;

    cursor_copy(&news, &about, sizeof(about));

    struct news_entry *self = create(news, write_module);
    for (const char *object = cursor_string(&news); news.left && !about.is_gap;) {
        struct trace_function function = function_read(&news, object);

        if (!self->name)
            self->entry.name = self->name = format_string("%s:%s", function.module, function.name);
        self->entry.standing = true;
        ++*(*cursor_string(&news) ? &totals->refused : &totals->counted);
    }
    recorder_post(recorder, &self->entry);
}

static void write_calls(struct entry *entry, struct symbolizer *symbolizer)
{
    struct cursor news = news_in(entry);
    struct calls_news about;

    cursor_copy(&news, &about, sizeof(about));
    for (const char *object = cursor_string(&news); news.left; symbolizer_pause(symbolizer)) {
        struct trace_calls calls = {symbolizer_time(symbolizer, about.since),
                                    symbolizer_time(symbolizer, about.time), about.pid,
                                    .count = cursor_varint(&news)};

        calls.function = define_next(symbolizer, &news, object);
        if (cursor_varint(&news))
            calls.caller = define_next(symbolizer, &news, object);
        trace_write_calls(symbolizer_writer(symbolizer), &calls);
    }
}

void post_named_calls(struct recorder *recorder, struct cursor news)
{
    recorder_post(recorder, &create(news, write_calls)->entry);
}
