/* The variables of the program that names the kernel's addresses. */
#pragma once

#include <linux/types.h>

struct kernel_naming {
    __u64 address;
    char text[640]; /* "function+0x10/0x80", perhaps with " [module]"; or "0x" and the address */
};
