/* Finds the template arguments and parameters in a name of C++, Rust or Go. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum name_part_kind {
    PART_TEXT,
    PART_ARGUMENTS,  /* "<int>", Rust's "::<u8>", Go's "[go.shape.int]" */
    PART_PARAMETERS, /* "(int) const" */
    PART_NOISE,      /* "[abi:cxx11]", "(anonymous namespace)::" */
};

struct name_part {
    enum name_part_kind kind;
    const char *start, *end;
    const char *inside, *inside_end; /* between the brackets, of arguments and parameters */
};

/* Reads the text from `next` to `end`, within a name that begins at `start`. */
struct name_reader {
    const char *start, *next, *end;
    bool unbalanced; /* so the rest is plain text */
    bool after_operator;
};

/* False at the end. */
bool name_read_part(struct name_reader *reader, struct name_part *part);
