/*
 * Writes the samples of metrics other than time, on the recorder's thread. Those of a level are
 * kept until they are released, since each file and each reset must repeat them.
 */
#pragma once

#include "daemon/output/sample.h"
#include "lib/base/id_map.h"

/* Zero the rest. */
struct amounts {
    struct symbolizer *symbolizer;
    struct command_lines *commands;
    struct id_map holdings; /* by number */
};

void amounts_deinit(struct amounts *amounts);
void amounts_write(struct amounts *amounts, const struct sample_parts *parts);
void amounts_repeat(struct amounts *amounts, uint64_t now);
