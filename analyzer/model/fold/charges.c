#include "analyzer/model/fold/charges.h"

#include "analyzer/model/names/short_names.h"

/* Functions of the tally, or 0. */
struct account {
    uint32_t owner, body;
    uint32_t callee; /* the first frame below the owner */
};

struct charging {
    struct draft *draft;
    uint32_t *charge_of; /* by function: its index plus one */
    struct intern_table expense_ids;
    VECTOR(uint64_t) expenses;
    const char **expense_names; /* by function */
};

uint8_t *find_owning_frames(const struct draft *draft)
{
    const struct frame_tree *frames = &draft->tally->frames;
    uint8_t *ownership = allocate(frame_count(frames), 1);
    AUTO_FREE bool *in_my_body = allocate(frame_count(frames), sizeof(*in_my_body));

    for (uint32_t id = 1; id < frame_count(frames); id++) {
        struct frame frame = frame_at(frames, id);
        enum origin origin = draft->functions.items[frame.function].origin;
        bool has_host = frame.inlined && in_my_body[frame.parent];

        in_my_body[id] = has_host || origin == ORIGIN_MINE;
        if (origin != ORIGIN_MINE && (origin != ORIGIN_NONE || frame.parent))
            continue;
        if (!has_host)
            ownership[id] = frame.inlined ? OWNS_AS_GUEST : OWNS_AS_BODY;
        else if (draft->selection->inline_frames)
            ownership[id] = OWNS_AS_INLINED;
    }
    return ownership;
}

static bool is_candidates(const struct function *function)
{
    return function->kind == TRACE_MARKER &&
           strncmp(function->name, TRACE_MAYBE_VIA, strlen(TRACE_MAYBE_VIA)) == 0;
}

static struct account *open_accounts(const struct draft *draft, const uint8_t *ownership,
                                     const uint32_t *shown_as)
{
    const struct frame_tree *frames = &draft->tally->frames;
    struct account *accounts = allocate(frame_count(frames), sizeof(*accounts));

    for (uint32_t id = 1; id < frame_count(frames); id++) {
        struct frame frame = frame_at(frames, id);
        struct account account = accounts[frame.parent];
        uint32_t function = shown_as[frame.function];

        if (ownership[id] && function) {
            account.owner = function;
            account.callee = 0;
            if (ownership[id] != OWNS_AS_INLINED)
                account.body = ownership[id] == OWNS_AS_BODY ? function : 0;
        } else if (!is_candidates(&draft->functions.items[frame.function]) &&
                   (!frame.inlined || draft->selection->inline_frames)) {
            /* With no owner, the outermost frame would only say how threads start. */
            account.callee = account.owner && account.callee ? account.callee : frame.function;
        }
        accounts[id] = account;
    }
    return accounts;
}

static struct charge *charge_of(struct charging *charging, uint32_t function)
{
    struct profile *profile = charging->draft->profile;

    if (!charging->charge_of[function]) {
        vector_push(&profile->charges, (struct charge){function, .spent_on = ""});
        vector_push(&charging->draft->frameless, function);
        charging->charge_of[function] = profile->charges.count;
    }
    return &profile->charges.items[charging->charge_of[function] - 1];
}

/* Instances of one template are one expense, so they are told apart by nothing but this name. */
static const char *expense_name(struct charging *charging, struct account account)
{
    const struct selection *selection = charging->draft->selection;
    const struct function *callee = &charging->draft->functions.items[account.callee];
    const char **name = &charging->expense_names[account.callee];

    if (*callee->package && (!account.owner || selection->grouping == GROUP_OBJECT))
        return callee->package;
    if (*callee->module && selection->grouping == GROUP_MODULE)
        return callee->module;
    if (callee->kind != TRACE_NATIVE)
        return callee->label;
    if (!*name && selection->short_names)
        *name = profile_keep(charging->draft->profile, shortest_name(callee->name));
    return *name ?: callee->name;
}

static void add_expense(struct charging *charging, struct account account, uint64_t amount)
{
    const struct function *owner = &charging->draft->functions.items[account.owner];
    const char *name = expense_name(charging, account);

    if (owner->role == ROLE_MODULE && strcmp(name, owner->name) == 0)
        name = "";

    AUTO_FREE char *key = format_string("%u %s", account.owner, name);
    uint32_t id = intern_string(&charging->expense_ids, key, NULL);
    struct charge *charge = charge_of(charging, account.owner);

    vector_resize(&charging->expenses, intern_count(&charging->expense_ids));
    charging->expenses.items[id] += amount;
    charge->foreign += *name ? amount : 0;
    if (charging->expenses.items[id] > charge->spent) {
        charge->spent = charging->expenses.items[id];
        charge->spent_on = name;
    }
}

void charge_stacks(struct draft *draft, const uint8_t *ownership, const uint32_t *shown_as)
{
    AUTO_FREE struct account *accounts = open_accounts(draft, ownership, shown_as);
    AUTO_FREE uint32_t *indices = allocate(draft->functions.count, sizeof(*indices));
    AUTO_FREE const char **names = allocate(draft->functions.count, sizeof(*names));
    struct charging charging = {draft, indices, .expense_names = names};

    vector_each (stack, &draft->stacks) {
        struct account account = accounts[stack->node];

        if (!stack->node)
            continue;
        weight_add(&charge_of(&charging, account.owner)->weight, &stack->weight);
        if (account.body)
            charge_of(&charging, account.body)->body_amount += stack->weight.amount;
        add_expense(&charging, account, stack->weight.amount);
    }
    intern_deinit(&charging.expense_ids);
    vector_deinit(&charging.expenses);
}
