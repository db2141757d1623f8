/*
 * libdw believes call frame information: a few bytes that name register 100,000,000, or remember a
 * state over and over, make it allocate gigabytes. So entries past these limits are blanked in our
 * copy before libdw sees it, and their code is unwound as if it had none.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

enum {
    CFI_MAX_ENTRY_SIZE = 1 << 20,
    CFI_MAX_REGISTER = 255,
    CFI_MAX_REMEMBERED = 64,
    CFI_MAX_EXPRESSION_SIZE = 256,
};

/* Screens .eh_frame and its search table, and opens them. NULL if there is none to be used. */
Dwarf_CFI *cfi_open_eh_frame(Elf *elf);

/* In place, for a 64-bit file. */
void cfi_screen_debug_frame(void *bytes, size_t size);
