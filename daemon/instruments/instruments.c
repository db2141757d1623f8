#include "daemon/instruments/instruments.h"

static instrument_constructor *const constructors[] = {calls_create};

bool instruments_init(struct instruments *all, const struct instrument_options *options,
                      struct instrument_context context, struct error *error)
{
    *all = (struct instruments){0};
    for (size_t i = 0; i < COUNT_OF(constructors); i++) {
        struct instrument *instrument = NULL;

        if (!constructors[i](options, context, &instrument, error))
            return false;
        if (instrument)
            vector_push(&all->list, instrument);
    }
    return true;
}

void instruments_deinit(struct instruments *all)
{
    instruments_notify(all, destroy);
    vector_deinit(&all->list);
}

bool instruments_attach(struct instruments *all, struct process *process, bool held,
                        struct error *error)
{
    vector_each (instrument, &all->list) {
        if (!(*instrument)->operations->attach(*instrument, process, held, error))
            return false;
    }
    return true;
}

bool instruments_collect(struct instruments *all, uint64_t now, struct error *error)
{
    vector_each (instrument, &all->list) {
        const struct instrument_operations *operations = (*instrument)->operations;

        if (operations->collect && !operations->collect(*instrument, now, error))
            return false;
    }
    return true;
}

bool instruments_detach(struct instruments *all, uint64_t now, struct error *error)
{
    bool detached = true;

    vector_each (instrument, &all->list) {
        const struct instrument_operations *operations = (*instrument)->operations;

        if (operations->detach && !operations->detach(*instrument, now, error))
            detached = false;
    }
    return detached;
}
