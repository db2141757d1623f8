/* Entries that carry a copy of one record. */
#pragma once

#include "daemon/output/recorder.h"

struct entry *loss_entry(const struct trace_loss *loss);
struct entry *note_entry(const char *text);
struct entry *table_entry(const struct trace_table *table);
