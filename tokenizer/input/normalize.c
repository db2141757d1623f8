/* Lower case, NFKC and rewrite.def, which the dictionary holds as one set of rules. */
#include "tokenizer/input/input_text.h"

static bool key_matches(const struct character_table *table, struct span key,
                        const struct input_character *text, size_t left)
{
    if (key.count > left)
        return false;
    for (size_t i = 0; i < key.count; i++) {
        if (text[i].code_point != table->rewrite_text.items[key.first + i])
            return false;
    }
    return true;
}

static const struct rewrite_rule *find_rule(const struct character_table *table,
                                            const struct input_character *text, size_t left)
{
    const struct character *first = character_of(table, text[0].code_point);
    const struct character *second = character_of(table, text[1].code_point);

    /* Most kana start some key, but hardly any character goes on with one. */
    if (!((first->rewrite_flags & REWRITE_WHOLE_KEY) |
          (second->rewrite_flags & REWRITE_SECOND_IN_KEY)))
        return NULL;
    for (size_t i = 0; i < first->rule_count; i++) {
        const struct rewrite_rule *rule = &table->rules.items[first->first_rule + i];

        if (key_matches(table, rule->key, text, left))
            return rule;
    }
    return NULL;
}

void normalize(struct input_text *input, const struct character_table *table)
{
    input_characters source = input->characters, target = input->spare;
    size_t copied = 0;

    target.count = 0;
    for (size_t at = 0; at < source.count;) {
        const struct rewrite_rule *rule = find_rule(table, source.items + at, source.count - at);
        if (!rule) {
            at++;
            continue;
        }

        size_t end = at + rule->key.count;
        vector_append(&target, source.items + copied, at - copied);
        for (size_t i = 0; i < rule->result.count; i++) {
            uint32_t code_point = table->rewrite_text.items[rule->result.first + i];

            /* The first character of the result stands for the whole key. */
            vector_push(&target,
                        input_character_of(table, code_point, source.items[i ? end : at].origin));
        }
        at = copied = end;
    }
    if (!copied)
        return;

    vector_append(&target, source.items + copied, source.count + 1 - copied);
    target.count--;
    input->characters = target;
    input->spare = source;
}
