/*
 * Fuzzes the reader of folded stacks, with and without a unit. What it accepts is written as folded
 * text again, which must read back with the same amount in as many stacks.
 */
#include <assert.h>

#include "analyzer/input/folded.h"
#include "analyzer/model/fold/fold.h"
#include "analyzer/report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool load(struct profile *profile, const void *text, size_t size, enum unit unit)
{
    struct selection selection = {.unit = unit, .scale = 1, .passes = 1};
    CLEANUP(tally_deinit) struct tally tally, before;
    FILE *file = fmemopen((void *)text, size, "r");
    struct error error;

    tally_init(&tally, &selection);
    tally_init(&before, &selection);

    bool loaded =
        read_folded(&tally, &before, file, "input", &error) && fold(&tally, profile, &error);
    fclose(file);
    return loaded;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;

    while (*text)
        count += *text++ == '\n';
    return count;
}

static void check_round_trip(const uint8_t *bytes, size_t size, enum unit unit)
{
    CLEANUP(profile_deinit) struct profile first = {0}, second = {0};
    AUTO_FREE char *text = NULL;
    struct error error;

    if (!load(&first, bytes, size, unit) || !profile_weight(&first)->amount)
        return;

    FILE *out = open_memstream(&text, &size);
    bool written = folded_report.write(&(struct report_request){.profile = &first}, out, &error);
    fclose(out);

    bool loaded = written && load(&second, text, size, unit);
    assert(loaded);
    assert(profile_weight(&second)->amount == profile_weight(&first)->amount);
    assert(second.stacks.count == count_lines(text));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size) {
        check_round_trip(bytes, size, UNIT_UNKNOWN);
        check_round_trip(bytes, size, UNIT_NANOSECONDS);
    }
    return 0;
}
