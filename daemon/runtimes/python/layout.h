/* Where each version of CPython keeps what a profiler needs. */
#pragma once

#include "bpf/runtimes/settings.h"
#include "lib/base/cursor.h"

enum {
    PYTHON_OLDEST_MINOR = 10,
    PYTHON_NEWEST_MINOR = 15,
    PYTHON_DESCRIPTION_SIZE = 1024, /* enough of the start of _PyRuntime */
};

struct python_layout {
    unsigned minor;
    struct python_settings settings; /* `interpreters` counts from _PyRuntime */
};

/*
 * `version` is as in PY_VERSION_HEX. From 3.13 on, `description` has the offsets that the build
 * gives of itself. Returns NULL, or a literal that says why this Python is not understood.
 */
const char *python_layout_find(struct python_layout *layout, uint32_t version,
                               struct cursor description);
