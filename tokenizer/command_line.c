#include "tokenizer/command_line.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/error.h"

static _Noreturn void exit_with_hint(void)
{
    fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
    exit(EXIT_MISUSE);
}

void exit_for_common_option(int option, const char *program, const char *usage)
{
    if (option == 'h')
        fputs(usage, stdout);
    else if (option == 'V')
        printf("%s %s\n", program, KIRI_VERSION);
    else
        exit_with_hint();
    exit(flush_standard_output() ? EXIT_SUCCESS : EXIT_FAILURE);
}

void exit_for_misuse(const char *complaint)
{
    print_notice("%s", complaint);
    exit_with_hint();
}

enum kiri_mode mode_from_option(const char *text)
{
    int letter = toupper((unsigned char)text[0]);

    if (letter < 'A' || letter > 'C' || text[1])
        exit_for_misuse("--mode takes A, B or C");
    return KIRI_MODE_A + (letter - 'A');
}

bool flush_standard_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    print_notice("cannot write standard output: %m");
    return false;
}
