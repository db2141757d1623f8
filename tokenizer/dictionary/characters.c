#include "tokenizer/dictionary/characters.h"

static bool rule_text_fits(struct span text, const struct character_table *table)
{
    return text.count && text.count <= REWRITE_LENGTH_LIMIT && span_fits(text, table->rewrite_text);
}

bool character_table_is_sound(const struct character_table *table)
{
    bool sound = table->pages.count == CHARACTER_PAGE_COUNT;

    for (size_t i = 0; sound && i < table->pages.count; i++)
        sound = (size_t)table->pages.items[i] + CHARACTER_PAGE_SIZE <= table->characters.count;
    for (size_t i = 0; sound && i < table->characters.count; i++) {
        const struct character *character = &table->characters.items[i];

        sound = (size_t)character->first_rule + character->rule_count <= table->rules.count;
    }
    for (size_t i = 0; sound && i < table->rules.count; i++) {
        const struct rewrite_rule *rule = &table->rules.items[i];

        sound = rule_text_fits(rule->key, table) && rule_text_fits(rule->result, table);
    }
    for (size_t i = 0; sound && i < table->rewrite_text.count; i++)
        sound = table->rewrite_text.items[i] < CODE_POINT_COUNT;
    return sound;
}
