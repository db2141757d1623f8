#include "objects/haskell/referrers.h"

#include <sys/param.h>

#include "arch/ghc.h"

enum {
    TAG_MASK = 7,
    MAX_FIELDS = 256,
};

/* Spreads one function of the user's through all that it mentions, up to the user's others. */
struct search {
    const struct haskell_code *code;
    struct haskell_table *table;
    uint64_t data_start;
    byte_vector data;
    struct intern_table constants;               /* by address: dictionaries, lists and the like */
    VECTOR(struct haskell_function_row) holders; /* of each constant */
    mention_list pending; /* each `address` is that of the user's code which led there */
};

bool haskell_function_is_mine(struct origin_rules *rules, const struct haskell_function *function)
{
    return function->identity.kind == TRACE_HASKELL &&
           origin_of(rules, &function->identity, NULL) == ORIGIN_MINE;
}

/* False if there is nothing new to spread. */
static bool add_referrer(struct haskell_function_row *row, struct referrer referrer)
{
    if (row->referrer_count == MAX_REFERRERS ||
        (row->referrer_count &&
         row->referrers[row->referrer_count - 1].function == referrer.function))
        return false;
    row->referrers[row->referrer_count++] = referrer;
    return true;
}

/* `origin` is 0 for the user's function itself. */
static void add_mentions(struct search *self, uint32_t function, uint64_t origin)
{
    const struct haskell_code *code = self->code;
    struct range image = {
        MIN(code->text_start, self->data_start),
        MAX(code->text_start + code->text.count, self->data_start + self->data.count), 0};
    size_t first = self->pending.count;

    each_procedure_of(procedure, code, &code->functions.items[function]) ghc_list_mentions(
        procedure_bytes(code, procedure), procedure->start, image, &self->pending);
    for (size_t i = first; origin && i < self->pending.count; i++)
        self->pending.items[i].address = origin;
}

/* A static closure starts with its code. Its fields reach up to the next one, at most. */
static void follow_closure(struct search *self, uint64_t address, struct referrer referrer)
{
    struct cursor words = bytes_from(bytes_cursor(&self->data), address - self->data_start);
    uint64_t word = cursor_integer(&words, sizeof(word));
    const struct procedure *procedure = haskell_procedure_at(self->code, word);

    if (procedure && procedure->type)
        return (void)vector_push(&self->pending, (struct mention){referrer.address, word});

    uint32_t id = intern(&self->constants, &address, sizeof(address), NULL);
    vector_resize(&self->holders, intern_count(&self->constants));
    if (!add_referrer(&self->holders.items[id], referrer))
        return;
    for (int i = 0; i < MAX_FIELDS && words.left; i++) {
        word = cursor_integer(&words, sizeof(word));
        if (word - self->code->text_start < self->code->text.count)
            break;
        vector_push(&self->pending, (struct mention){referrer.address, word});
    }
}

static void spread(struct search *self, uint32_t function)
{
    add_mentions(self, function, 0);
    while (self->pending.count) {
        struct mention mention = self->pending.items[--self->pending.count];
        const struct procedure *procedure = haskell_procedure_at(self->code, mention.target);
        struct referrer referrer = {function, mention.address};

        if (mention.target - self->data_start < self->data.count)
            follow_closure(self, mention.target & ~(uint64_t)TAG_MASK, referrer);
        if (!procedure || procedure->start != mention.target || procedure->function == function)
            continue;

        struct haskell_function_row *row = &self->table->functions.items[procedure->function];
        if (add_referrer(row, referrer) && !row->label)
            add_mentions(self, procedure->function, mention.address);
    }
}

/* A library's users are unknown, and a program that can be moved has no addresses in its data. */
void referrers_find(const struct haskell_code *code, struct haskell_table *table)
{
    const struct elf_file *file = symbol_table_file(code->table);
    const struct elf_section *data = elf_file_section(file, ".data");

    if (file->header.e_type != ET_EXEC || !data)
        return;

    CLEANUP(origin_rules_destroy) struct origin_rules *rules = origin_rules_create();
    struct search search = {code, table, .data_start = data->header.sh_addr};

    search.data.items = elf_section_read(file, data, &search.data.count);
    for (size_t i = 1; i < code->functions.count; i++) {
        const struct haskell_function *function = &code->functions.items[i];

        if (haskell_function_is_mine(rules, function))
            table->functions.items[i].label =
                format_string("%s.%s", function->identity.module, function->identity.name);
    }
    for (size_t i = 1; i < code->functions.count; i++) {
        if (table->functions.items[i].label)
            spread(&search, i);
    }
    vector_deinit(&search.data);
    intern_deinit(&search.constants);
    vector_deinit(&search.holders);
    vector_deinit(&search.pending);
}
