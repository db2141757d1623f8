#include "tokenizer/convert/draft.h"
#include "tokenizer/convert/unicode.h"

static int by_first_character_then_longest(const void *left, const void *right)
{
    const struct short_text *one = &((const struct replacement *)left)->key;
    const struct short_text *other = &((const struct replacement *)right)->key;

    if (one->code_points[0] != other->code_points[0])
        return COMPARE(one->code_points[0], other->code_points[0]);
    if (one->length != other->length)
        return COMPARE(other->length, one->length);
    return memcmp(one->code_points, other->code_points, one->length * sizeof(int32_t));
}

static struct span add_text(struct draft *draft, const struct short_text *text)
{
    struct span span = {draft->rewrite_text.count, text->length};

    vector_append(&draft->rewrite_text, text->code_points, text->length);
    return span;
}

static bool add_rule(struct draft *draft, struct character *all, const struct replacement *rule,
                     struct error *error)
{
    struct character *first = &all[rule->key.code_points[0]];

    if (first->rule_count == UINT8_MAX)
        return fail(error, "rewrite.def has over %d keys that start with U+%04X", UINT8_MAX,
                    rule->key.code_points[0]);
    if (!first->rule_count++)
        first->first_rule = draft->rewrite_rules.count;
    if (rule->key.length == 1)
        first->rewrite_flags |= REWRITE_WHOLE_KEY;
    else
        all[rule->key.code_points[1]].rewrite_flags |= REWRITE_SECOND_IN_KEY;

    struct span key = add_text(draft, &rule->key);
    vector_push(&draft->rewrite_rules, (struct rewrite_rule){key, add_text(draft, &rule->result)});
    return true;
}

/* Unicode gives some 6,300 rules and rewrite.def at most 10,000, so 16 bits can number them. */
static bool add_rules(struct draft *draft, struct character *all,
                      const struct definitions *definitions, struct error *error)
{
    AUTO_FREE bool *exempt = allocate(CODE_POINT_COUNT, sizeof(*exempt));
    AUTO_FREE bool *replaced = allocate(CODE_POINT_COUNT, sizeof(*replaced));
    VECTOR(struct replacement) rules = {0};
    bool good = true;

    vector_each (code_point, &definitions->exempt_from_nfkc)
        exempt[*code_point] = true;
    vector_each (rule, &definitions->replacements) {
        replaced[rule->key.code_points[0]] |= rule->key.length == 1;
        vector_push(&rules, *rule);
    }
    for (int32_t code_point = 0; code_point < CODE_POINT_COUNT; code_point++) {
        struct short_text form;

        if (!replaced[code_point] && unicode_normal_form(code_point, exempt[code_point], &form))
            vector_push(&rules, (struct replacement){{1, {code_point}}, form});
    }

    vector_sort(&rules, by_first_character_then_longest);
    vector_each (rule, &rules)
        good = good && add_rule(draft, all, rule, error);
    vector_deinit(&rules);
    return good;
}

/* Most of Unicode is long stretches of characters that are all alike, and these share a page. */
static void add_page(struct draft *draft, const struct character *page)
{
    size_t start = 0;

    while (start < draft->characters.count &&
           memcmp(draft->characters.items + start, page, CHARACTER_PAGE_SIZE * sizeof(*page)) != 0)
        start += CHARACTER_PAGE_SIZE;
    if (start == draft->characters.count)
        vector_append(&draft->characters, page, CHARACTER_PAGE_SIZE);
    vector_push(&draft->character_pages, start);
}

bool draft_character_table(struct draft *draft, const struct definitions *definitions,
                           struct error *error)
{
    AUTO_FREE struct character *all = allocate(CODE_POINT_COUNT, sizeof(*all));

    vector_each (range, &definitions->ranges) {
        for (uint32_t code_point = range->first; code_point <= range->last; code_point++)
            all[code_point].categories |= range->categories;
    }
    for (size_t code_point = 0; code_point < CODE_POINT_COUNT; code_point++) {
        if (!all[code_point].categories)
            all[code_point].categories = CATEGORY_DEFAULT;
        if (code_point < draft->trie_labels.count)
            all[code_point].trie_label = draft->trie_labels.items[code_point];
    }
    if (!add_rules(draft, all, definitions, error))
        return false;
    for (size_t page = 0; page < CHARACTER_PAGE_COUNT; page++)
        add_page(draft, all + page * CHARACTER_PAGE_SIZE);
    return true;
}
