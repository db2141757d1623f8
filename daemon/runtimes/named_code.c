#include "daemon/runtimes/named_code.h"

struct named_code {
    struct code code;
    struct trace_function function;
    char strings[];
};

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    const struct trace_function *function = &CONTAINER_OF(code, struct named_code, code)->function;

    vector_push(names, (struct named_frame){*function, address ? function->file : "", address});
}

static void destroy(struct code *code)
{
    free(CONTAINER_OF(code, struct named_code, code));
}

static const struct code_operations operations = {.name = name_address, .destroy = destroy};

struct code *named_code_create(const struct trace_function *function)
{
    struct trace_function copy = *function;
    const char **strings[] = {&copy.name,    &copy.module,      &copy.object, &copy.file,
                              &copy.variant, &copy.shared_with, &copy.package};
    size_t size = sizeof(struct named_code);

    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = *strings[i] ?: "";
        size += strlen(*strings[i]) + 1;
    }

    struct named_code *named = allocate(1, size);
    char *next = named->strings;

    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const char *original = *strings[i];

        *strings[i] = next;
        next = stpcpy(next, original) + 1;
    }
    code_init(&named->code, &operations);
    named->function = copy;
    return &named->code;
}

struct code *candidates_code_create(const char *const *names, size_t count, bool any_is_mine)
{
    AUTO_FREE char *list = copy_string(names[0]);

    for (size_t i = 1; i < count && i <= MAX_CANDIDATES; i++) {
        char *longer = format_string("%s or %s", list, i < MAX_CANDIDATES ? names[i] : "others");

        free(list);
        list = longer;
    }

    AUTO_FREE char *name = format_string(TRACE_MAYBE_VIA "%s]", list);
    return named_code_create(&(struct trace_function){
        TRACE_MARKER, .name = name, .package = any_is_mine ? TRACE_OWN_PACKAGE : ""});
}
