/* The language of a function, and the namespace that it is in, as far as its names tell. */
#pragma once

#include "lib/trace/records.h"

enum language {
    LANGUAGE_C = 1 << 0, /* with C++, and any native code that is not known to be another's */
    LANGUAGE_RUST = 1 << 1,
    LANGUAGE_GO = 1 << 2,
    LANGUAGE_BEAM = 1 << 3,
    LANGUAGE_HASKELL = 1 << 4,
    LANGUAGE_JIT = 1 << 5, /* of any other runtime, or known only from a perf map */
    LANGUAGE_PYTHON = 1 << 6,
    LANGUAGE_JAVA = 1 << 7,
    LANGUAGE_JAVASCRIPT = 1 << 8,
    LANGUAGE_SCRIPT = LANGUAGE_JIT | LANGUAGE_PYTHON | LANGUAGE_JAVASCRIPT,
    LANGUAGE_NATIVE = LANGUAGE_C | LANGUAGE_RUST | LANGUAGE_GO,
};

enum language language_of(const struct trace_function *function);

/* Each is "" where there is none. */
struct namespaces {
    char *first;  /* a crate, a Go package, a class or a module; Elixir's without "Elixir." */
    char *second; /* in Rust's `<a::Type as b::Trait>::method`, the trait's crate */
};

struct namespaces namespaces_of(const struct trace_function *function, enum language language);
void namespaces_deinit(struct namespaces *namespaces);
