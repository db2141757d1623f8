#include "daemon/instruments/tables/table_statistics.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

enum {
    LABEL_WIDTH = 34,
    FIGURE_WIDTH = 24,
};

enum moment {
    NOW,
    LAST_REQUEST,
    MOMENT_COUNT
};

struct account_step {
    char *name;
    bool by_address;
    struct intern_statistics at[MOMENT_COUNT];
};

struct table_account {
    char *name;
    bool hashed;
    uint64_t unplaced[MOMENT_COUNT];
    VECTOR(struct account_step) steps;
};

void table_statistics_deinit(struct table_statistics *statistics)
{
    vector_each (account, &statistics->accounts) {
        vector_each (step, &account->steps)
            free(step->name);
        vector_deinit(&account->steps);
        free(account->name);
    }
    vector_deinit(&statistics->accounts);
}

static struct table_account *account_of(struct table_statistics *statistics,
                                        const struct trace_table *table)
{
    vector_each (account, &statistics->accounts) {
        if (strcmp(account->name, table->name) == 0)
            return account;
    }

    struct table_account added = {.name = copy_string(table->name), .hashed = table->hashed};
    for (size_t i = 0; i < table->step_count; i++)
        vector_push(&added.steps, (struct account_step){.name = copy_string(table->steps[i].name),
                                                        .by_address = table->steps[i].by_address});
    vector_push(&statistics->accounts, added);
    return &statistics->accounts.items[statistics->accounts.count - 1];
}

void table_statistics_record(struct table_statistics *statistics, const struct trace_table *table)
{
    struct table_account *account = account_of(statistics, table);

    account->unplaced[NOW] = table->unplaced;
    for (size_t i = 0; i < account->steps.count; i++)
        account->steps.items[i].at[NOW] = table->steps[i].statistics;
    recorder_add_table(statistics->recorder, table);
}

static void record_own(struct table_statistics *statistics, uint64_t now, const char *name,
                       const char *key, const struct intern_statistics *own)
{
    struct trace_table_step step = {.name = key, .statistics = *own};

    table_statistics_record(statistics, &(struct trace_table){.time = now,
                                                              .name = name,
                                                              .internal = true,
                                                              .hashed = true,
                                                              .step_count = 1,
                                                              .steps = &step});
}

void table_statistics_record_own(struct table_statistics *statistics, uint64_t now,
                                 const struct own_tables *tables)
{
    record_own(statistics, now, "stacks", "caller and location", &tables->stacks);
    record_own(statistics, now, "locations", "address", &tables->locations);
    record_own(statistics, now, "unwind rules", "address", &tables->unwind_rules);
}

static void print_figure(FILE *stream, const char *label, uint64_t now, uint64_t last)
{
    fprintf(stream, "    %-*s%*s%*s\n", LABEL_WIDTH, label, FIGURE_WIDTH, format_count(now).text,
            FIGURE_WIDTH, format_count(now - last).text);
}

static void print_step(FILE *stream, const struct table_account *account,
                       const struct account_step *step)
{
    const struct intern_statistics *now = &step->at[NOW], *last = &step->at[LAST_REQUEST];

    print_figure(stream, "lookups", now->lookups, last->lookups);
    print_figure(stream, "old calls", now->lookups - now->insertions - account->unplaced[NOW],
                 last->lookups - last->insertions - account->unplaced[LAST_REQUEST]);
    print_figure(stream, "new calls", now->insertions, last->insertions);
    if (!account->hashed)
        return;
    print_figure(stream, "allocations", now->allocations, last->allocations);
    print_figure(stream, "key compares for duplicates", now->duplicate_compares,
                 last->duplicate_compares);
    print_figure(stream, "key compares for new keys", now->new_compares, last->new_compares);
    print_figure(stream, "resizes", now->resizes, last->resizes);
    print_figure(stream, "old entries in resizes", now->resize_old_entries,
                 last->resize_old_entries);
    print_figure(stream, "new entries in resizes", now->resize_new_entries,
                 last->resize_new_entries);
}

static void print_account(FILE *stream, struct table_account *account)
{
    AUTO_FREE char *name = text_printable(account->name);

    fprintf(stream, "Table %s\n    %*s%*s\n", name, LABEL_WIDTH + FIGURE_WIDTH, "so far",
            FIGURE_WIDTH, "since the last request");
    vector_each (step, &account->steps) {
        AUTO_FREE char *argument = text_printable(step->name);

        fprintf(stream, "  Step %td: %s%s\n", step - account->steps.items + 1, argument,
                step->by_address ? " (compared by address)" : "");
        print_step(stream, account, step);
        step->at[LAST_REQUEST] = step->at[NOW];
    }
    if (account->unplaced[NOW]) {
        fputs("  The table is full\n", stream);
        print_figure(stream, "calls neither old nor new", account->unplaced[NOW],
                     account->unplaced[LAST_REQUEST]);
    }
    account->unplaced[LAST_REQUEST] = account->unplaced[NOW];
}

void table_statistics_print(struct table_statistics *statistics, FILE *stream)
{
    vector_each (account, &statistics->accounts)
        print_account(stream, account);
}
