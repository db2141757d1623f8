/* libiberty's demanglers, with bounds on the output and stack that a name can take. */
#pragma once

enum {
    MAX_NAME_LENGTH = 16 * 1024
};

/* For the caller to free. NULL if the name is not of that language, or is past a bound. */
char *demangler_run_cpp(const char *mangled);
char *demangler_run_rust(const char *mangled);
