#include "analyzer/model/fold/draft.h"

#include "analyzer/model/names/names.h"

static void copy_tables(table_list *copy, const table_list *tables)
{
    vector_each (table, tables) {
        struct table same = *table;

        memset(&same.steps, 0, sizeof(same.steps));
        vector_append(&same.steps, table->steps.items, table->steps.count);
        vector_push(copy, same);
    }
}

static void add_holdings(struct draft *draft, const struct levels *levels)
{
    vector_each (holding, &levels->holdings) {
        struct weight held = holding_weight(levels, holding);

        weight_add(&draft->threads.items[holding->holder.thread].thread.weight, &held);
        weight_add(&draft->stacks.items[holding->holder.stack].weight, &held);
    }
}

void draft_init(struct draft *draft, const struct tally *tally, struct profile *profile)
{
    *draft = (struct draft){.tally = tally, .selection = tally->selection, .profile = profile};
    *profile = (struct profile){.metric = tally->metric,
                                .passes = tally->selection->passes,
                                .has_focus = tally->selection->focus.count,
                                .only_mine = tally->selection->mine,
                                .has_short_names = tally->selection->short_names,
                                .strings = string_pool_create(),
                                .tally_strings = string_pool_share(tally->pool)};
    vector_append(&draft->functions, tally->functions.items, tally->functions.count);
    vector_append(&draft->threads, tally->threads.items, tally->threads.count);
    vector_append(&draft->stacks, tally->stacks.items, tally->stacks.count);
    vector_append(&profile->curve, tally->curve.points.items, tally->curve.points.count);
    copy_tables(&profile->tables, &tally->tables);
    tally_settle(tally, &draft->functions, &profile->tables);
    add_holdings(draft, &tally->levels);
}

void draft_deinit(struct draft *draft)
{
    vector_deinit(&draft->functions);
    vector_deinit(&draft->threads);
    vector_deinit(&draft->stacks);
    intern_deinit(&draft->stand_ins);
    frame_tree_deinit(&draft->frames);
    vector_deinit(&draft->calls);
    vector_deinit(&draft->rooted);
    vector_deinit(&draft->frameless);
}

uint32_t draft_stand_in(struct draft *draft, enum function_role role, const char *name)
{
    AUTO_FREE char *key = format_string("%d %s", role, name);
    bool added;
    uint32_t index = intern_string(&draft->stand_ins, key, &added);

    if (added) {
        struct function defined = draft->functions.items[0];

        defined.role = role;
        defined.name = profile_keep(draft->profile, copy_string(name));
        defined.short_name = defined.name;
        defined.module = role == ROLE_MODULE ? defined.name : "";
        name_function(draft->profile->strings, &defined);
        vector_push(&draft->functions, defined);
    }
    return draft->tally->functions.count + index;
}
