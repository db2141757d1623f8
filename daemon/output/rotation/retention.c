#include "daemon/output/rotation/retention.h"

#include "lib/base/units.h"

static bool remove_trace(const struct folder *folder, const struct part *part, uint64_t keep)
{
    AUTO_FREE char *path = folder_path_of(folder, part, SUFFIX_FINISHED);

    if (folder_has(folder, part, SUFFIX_UNDELIVERED))
        print_notice("warning: removing %s, which was never delivered, to stay within --keep %s",
                     path, format_size(keep).text);
    else
        print_notice("removing %s to stay within --keep %s", path, format_size(keep).text);
    return folder_remove(folder, part, SUFFIX_FINISHED) &&
           folder_remove(folder, part, SUFFIX_UNDELIVERED);
}

void remove_oldest_traces(const struct folder *folder, uint64_t keep)
{
    /* One listing may hold fewer traces than have to go. */
    for (bool progressed = true; progressed;) {
        CLEANUP(listing_deinit) struct listing traces = folder_list(folder, SUFFIX_FINISHED, NULL);

        progressed = false;
        vector_each (part, &traces.oldest) {
            if (traces.size <= keep || traces.count == 1)
                return;
            /* One that cannot be removed must not cost a newer one its place. */
            if (!remove_trace(folder, part, keep))
                return;
            traces.size -= part->size;
            traces.count--;
            progressed = true;
        }
    }
}
