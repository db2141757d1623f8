/* The code objects of Python 3.10 have no qualified name. Only its functions have. */
#pragma once

#include "daemon/runtimes/python/heap.h"

/* "Cart.total", to be freed, if `code` is a method of a class among `globals`; else NULL. */
char *python_method_name(struct python_heap heap, uint64_t globals, uint64_t code);
