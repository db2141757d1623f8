/* Answers the daemon's requests. */
#pragma once

#include "lib/base/bytes.h"
#include "objects/tables/request.h"

/* A file that is asked about, and what has been read from it. It may last for several requests. */
struct subject {
    struct object_file file;
    struct symbols *symbols;
};

/* Closes the file too. */
void subject_deinit(struct subject *subject);

struct request {
    enum request_kind kind;
    struct subject *subject;
    const struct object_file *file; /* the subject's */
    struct cursor arguments;
};

/* The subject's, opened at first use. */
struct symbols *request_symbols(struct request *request);

void request_answer(struct request *request, byte_vector *reply);
