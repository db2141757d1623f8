/* Calls each function of awkward.S four times, and some that the compiler copies or splits. */
#include "program.h"

#define FUNCTIONS(each)                                                                            \
    each(reads_global) each(compares_global) each(only_jumps) each(calls_early)                    \
        each(calls_indirectly) each(has_endbr) each(passes_everything) each(passes_flags)          \
            each(loops_early) each(loops_to_start) each(entered_from_afar) each(enters_another)    \
                each(has_jump_table) each(has_label_table) each(returns_early) each(too_short)     \
                    each(chosen) each(aliased) each(other_name) each(has_cold_part)

#define DECLARE(name) long name(long);
#define CALL(name) printf("%s %ld\n", #name, name(argument));

FUNCTIONS(DECLARE)

OPAQUE static long implementation(long value)
{
    return value * 1001;
}

static long (*resolver(void))(long)
{
    return implementation;
}

long chosen(long) __attribute__((ifunc("resolver")));

OPAQUE long aliased(long value)
{
    return value * 1003;
}

long other_name(long) __attribute__((alias("aliased")));

__attribute__((cold)) OPAQUE void complain(long value)
{
    printf("%ld is odd\n", value);
}

OPAQUE long has_cold_part(long value)
{
    if (value % 2)
        complain(value);
    return value + 1;
}

static inline __attribute__((always_inline)) long melts_away(long value)
{
    return printf("%ld\n", value);
}

int main(void)
{
    for (long argument = 0; argument < 4; argument++) {
        FUNCTIONS(CALL)
        melts_away(argument);
    }
}
