/* -gsplit-dwarf leaves a skeleton of each unit in the object, and the rest in a .dwo or .dwp. */
#pragma once

#include "objects/dwarf/dwarf_image.h"

/* The object's .dwp file, which is read at first need. Starts zeroed. */
struct dwarf_package {
    bool is_read;
    struct dwarf_sections sections;
    void *index;
    size_t index_size;
};

void dwarf_package_deinit(struct dwarf_package *package);

/*
 * The image that holds the rest of `skeleton`, a unit of `whole`, and its root DIE; or NULL. It
 * borrows from `whole` and `package`.
 */
struct dwarf_image *dwarf_split_open(const struct object_file *object,
                                     const struct dwarf_image *whole, struct dwarf_package *package,
                                     Dwarf_Die *skeleton, Dwarf_Die *root);
