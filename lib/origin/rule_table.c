#include "lib/origin/rule_table.h"

#include <assert.h>
#include <fnmatch.h>

#include "lib/base/embed.h"
#include "lib/base/text.h"

EMBED(rules_text, "lib/origin/rules.txt");

struct origin_rules {
    char *text;
    VECTOR(struct rule) list;
    struct intern_table asked; /* many functions share a file, an object or a namespace */
    VECTOR(const struct rule *) answers;
};

static unsigned value_of(const char *word)
{
    static const struct {
        const char *word;
        unsigned value;
    } words[] = {
        {"mine", ORIGIN_MINE},
        {"dependency", ORIGIN_PACKAGE},
        {"system", ORIGIN_SYSTEM},
        {"c", LANGUAGE_C},
        {"rust", LANGUAGE_RUST},
        {"go", LANGUAGE_GO},
        {"beam", LANGUAGE_BEAM},
        {"haskell", LANGUAGE_HASKELL},
        {"java", LANGUAGE_JAVA},
        {"jit", LANGUAGE_JIT},
        {"script", LANGUAGE_SCRIPT},
        {"native", LANGUAGE_NATIVE},
        {"any", ~0U},
        {"file", FIELD_FILE},
        {"folder", FIELD_FOLDER},
        {"object", FIELD_OBJECT},
        {"namespace", FIELD_NAMESPACE},
        {"package", FIELD_PACKAGE},
        {"name", FIELD_NAME},
    };
    size_t i = 0;

    while (i < COUNT_OF(words) && strcmp(words[i].word, word) != 0)
        i++;
    assert(i < COUNT_OF(words));
    return words[i].value;
}

static struct rule parse_heading(char *line)
{
    struct rule rule = {.is_guess = strchr(line, '?')};

    rule.origin = value_of(strtok_r(line, " ", &line));
    rule.languages = value_of(strtok_r(NULL, " ", &line));
    rule.field = value_of(strtok_r(NULL, " ?", &line));
    rule.package = strtok_r(NULL, " ", &line);
    return rule;
}

/* A space within a pattern is written "[ ]". */
static void parse_patterns(struct rule *rule, char *line)
{
    for (char *next = line + 1; *next; next++) {
        if (*next == ' ' && next[-1] != '[')
            *next = '\0';
        else if (!next[-1])
            vector_push(&rule->patterns, next);
    }
}

struct origin_rules *origin_rules_create(void)
{
    struct origin_rules *rules = allocate(1, sizeof(*rules));

    rules->text = copy_string(rules_text);
    for (char *rest = rules->text, *line; (line = strsep(&rest, "\n"));) {
        if (*line == ' ' && rules->list.count)
            parse_patterns(&rules->list.items[rules->list.count - 1], line);
        else if (*line && *line != '#')
            vector_push(&rules->list, parse_heading(line));
    }
    return rules;
}

void origin_rules_destroy(struct origin_rules **rules)
{
    if (!*rules)
        return;
    vector_each (rule, &(*rules)->list)
        vector_deinit(&rule->patterns);
    vector_deinit(&(*rules)->list);
    intern_deinit(&(*rules)->asked);
    vector_deinit(&(*rules)->answers);
    free((*rules)->text);
    free(*rules);
    *rules = NULL;
}

const char *after_folder(const struct rule *rule, const char *path)
{
    const char *innermost = NULL;

    vector_each (folder, &rule->patterns) {
        size_t length = strlen(*folder);

        if (!innermost && text_starts_with(path, *folder + 1))
            innermost = path + length - 1;
        for (const char *found = path; (found = strstr(found, *folder)); found++)
            innermost = innermost && innermost > found + length ? innermost : found + length;
    }
    return innermost;
}

static bool rule_matches(const struct rule *rule, const char *value)
{
    if (rule->field == FIELD_FOLDER)
        return after_folder(rule, value);
    vector_each (pattern, &rule->patterns) {
        /* Most patterns fail at their first character, which spares a call. */
        if ((**pattern == *value || strchr("*?[", **pattern)) && fnmatch(*pattern, value, 0) == 0)
            return true;
    }
    return false;
}

static const struct rule *search(const struct origin_rules *rules, struct question question,
                                 enum rule_field field, const char *value)
{
    vector_each (rule, &rules->list) {
        if (rule->field == field && (rule->languages & question.language) &&
            (question.may_guess || !rule->is_guess) && rule_matches(rule, value))
            return rule;
    }
    return NULL;
}

const struct rule *first_rule(struct origin_rules *rules, struct question question,
                              enum rule_field field, const char *value)
{
    if (!*value)
        return NULL;
    if (field == FIELD_NAME)
        return search(rules, question, field, value);

    AUTO_FREE char *key =
        format_string("%d %d %d %s", question.language, question.may_guess, field, value);
    bool added;
    uint32_t id = intern_string(&rules->asked, key, &added);

    if (added)
        vector_push(&rules->answers, search(rules, question, field, value));
    return rules->answers.items[id];
}
