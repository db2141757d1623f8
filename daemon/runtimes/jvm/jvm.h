/* One running VM. */
#pragma once

#include "daemon/runtimes/jvm/code_cache.h"
#include "daemon/runtimes/runtime.h"

enum jvm_state {
    JVM_UNREAD,
    JVM_STARTING, /* its layout is known */
    JVM_RUNNING,
    JVM_NOT_UNDERSTOOD,
};

struct jvm {
    struct runtime runtime;
    struct object *object; /* retained, and holds `library` */
    const struct jvm_library *library;
    uint64_t bias;

    enum jvm_state state;
    uint64_t tried_at, failing_since, trimmed_at;

    struct jvm_reader reader;
    struct jvm_catalogue catalogue;
    struct jvm_code_cache code_cache;
    uint64_t call_stub_return;

    /* Of the walk under way. */
    size_t java_end;    /* how many frames there were with the last Java frame; 0 before one */
    bool has_left_java; /* the last step was out of a Java frame */
};

static inline struct jvm *jvm_of(struct runtime *runtime)
{
    return CONTAINER_OF(runtime, struct jvm, runtime);
}

/* The operations that walk, for a VM that is running. */
enum step jvm_step(struct jvm *jvm, struct walk *walk);
