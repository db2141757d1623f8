/* Reads rules.txt, and finds the first rule that a value matches. */
#pragma once

#include "lib/origin/language.h"
#include "lib/origin/origin.h"

enum rule_field {
    FIELD_FILE,
    FIELD_FOLDER,
    FIELD_OBJECT,
    FIELD_NAMESPACE,
    FIELD_PACKAGE,
    FIELD_NAME,
};

struct rule {
    enum origin origin;
    unsigned languages;
    enum rule_field field;
    bool is_guess;
    const char *package; /* or NULL */
    VECTOR(const char *) patterns;
};

struct question {
    enum language language;
    bool may_guess;
};

/* NULL if none matches. Rules lie in their file's order, so the lower address comes first. */
const struct rule *first_rule(struct origin_rules *rules, struct question question,
                              enum rule_field field, const char *value);

/* What follows the innermost of a rule's folders in `path`, or NULL. */
const char *after_folder(const struct rule *rule, const char *path);
