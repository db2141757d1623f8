/* Fuzzes the readers of other tools' files. What they accept must fold, and lose nothing by it. */
#include <assert.h>

#include "analyzer/input/import.h"
#include "analyzer/model/fold/fold.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct selection selection = {
        .scale = 1, .passes = 1, .inline_frames = size % 2, .by_line = true};
    CLEANUP(tally_deinit) struct tally tally, before;
    CLEANUP(profile_deinit) struct profile profile = {0};
    FILE *file = fmemopen((void *)bytes, size, "r");
    struct error error;

    tally_init(&tally, &selection);
    tally_init(&before, &selection);
    if (import_file(&tally, &before, file, "input", &error) && fold(&tally, &profile, &error))
        assert(profile_weight(&profile)->amount == tally.all_amounts);
    fclose(file);
    return 0;
}
