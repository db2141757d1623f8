/* What the command lines of kiri-tokenize, kiri-convert and kiri-bench have in common. */
#pragma once

#include <getopt.h>

#include "tokenizer/kiri.h"

/* Ends a table of long options. */
/* clang-format off */
#define COMMON_OPTIONS {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'V'}, {0}
/* clang-format on */

#define DICTIONARY_AND_MODE_USAGE                                                                  \
    "  -d, --dict FILE|small|core|full   a .kiri file, or a cached edition (default core)\n"       \
    "  -m, --mode A|B|C                  shortest, middle or longest units (default C)\n"

/* For --help, --version, and an option that getopt has complained of. */
_Noreturn void exit_for_common_option(int option, const char *program, const char *usage);

_Noreturn void exit_for_misuse(const char *complaint);

/* Exits for misuse unless the text names a mode. */
enum kiri_mode mode_from_option(const char *text);

/* Flushes standard output, and reports a failure to write it. */
bool flush_standard_output(void);
