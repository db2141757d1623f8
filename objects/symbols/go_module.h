/* Finds the parts of a Go program that describe its code, with no help from symbols. */
#pragma once

#include "objects/elf/elf_file.h"

#define GO_MAGIC_1_18 0xfffffff0
#define GO_MAGIC_1_20 0xfffffff1

/* The runtime's pcHeader */
struct go_header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, word_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, values, functions; /* offsets from the header */
};

struct go_module {
    struct go_header header;
    uint64_t text_start;
    struct cursor table;                /* from the header on */
    struct cursor function_data;        /* holds the trees of inlined calls; empty if not found */
    char *table_section, *data_section; /* own those bytes */
};

bool go_built(const struct elf_file *file);

/* Leaves something to release even when it fails. */
bool go_module_find(struct go_module *module, const struct elf_file *file);
void go_module_deinit(struct go_module *module);
