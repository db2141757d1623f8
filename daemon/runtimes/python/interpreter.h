/* What is learnt from the executable or library that holds CPython. Addresses are the file's. */
#pragma once

#include "daemon/process/object.h"
#include "daemon/runtimes/python/layout.h"
#include "lib/base/range.h"

/* What one of the interpreter's own functions is for. */
enum python_role {
    ROLE_UNNAMED,
    ROLE_NAMED,
    ROLE_EVALUATOR, /* its time is that of the Python function */
    ROLE_COLLECTOR, /* or one that the collector calls, if no collection is under way */
    ROLE_COMPILER,
    ROLE_SOURCE_RUNNER, /* compiles a text, and then calls a ROLE_CODE_RUNNER */
    ROLE_CODE_RUNNER,
};

struct python_interpreter {
    struct object_data data;
    char *version;       /* for people */
    const char *refusal; /* why it is not understood; or NULL */
    struct python_layout layout;
    uint64_t runtime;     /* _PyRuntime */
    bool is_stripped;     /* only what it exports has a name */
    range_list functions; /* each owned by its role */
};

bool python_interpreter_recognise(struct object *object);

/* NULL if the file holds no interpreter after all. */
struct object_data *python_interpreter_open(struct object *object);

static inline enum python_role python_role_at(const struct python_interpreter *interpreter,
                                              uint64_t address)
{
    const struct range *function = range_list_find(&interpreter->functions, address);

    return function ? function->owner : ROLE_UNNAMED;
}
