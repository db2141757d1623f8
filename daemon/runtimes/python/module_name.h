/* The name of the module that a source file is: "shop.cart" for /srv/shop/cart.py. */
#pragma once

#include "daemon/runtimes/python/heap.h"

/*
 * To be freed. It is the `__name__` of `globals`, if those are still the file's own. Else, and for
 * the main script, it comes from the path and the packages around it under `root_fd`, which may be
 * -1.
 */
char *python_module_name(struct python_heap heap, uint64_t globals, const char *file, int root_fd);
