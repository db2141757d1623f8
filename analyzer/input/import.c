#include "analyzer/input/import.h"

#include "analyzer/input/folded.h"
#include "analyzer/input/other_formats.h"
#include "analyzer/input/perf_line.h"
#include "analyzer/input/perf_script.h"
#include "analyzer/input/pprof.h"
#include "analyzer/input/preview.h"

static bool read_any(struct tally *tally, struct tally *before, const struct preview *preview,
                     const char *name, struct error *error)
{
    if (starts_as_pprof(preview->start, preview->size))
        return read_pprof(tally, preview->file, name, error);
    if (starts_as_perf_script(preview->start))
        return read_perf_script(tally, preview->file, name, error);
    if (read_folded(tally, before, preview->file, name, error))
        return true;

    /* Only now, as a function's name may hold any text that marks another format. */
    explain_other_format(preview->start, preview->size, error);
    return false;
}

bool import_file(struct tally *tally, struct tally *before, FILE *file, const char *name,
                 struct error *error)
{
    CLEANUP(preview_close) struct preview preview;
    bool read =
        preview_open(&preview, file, error) && read_any(tally, before, &preview, name, error);

    return (preview_check(&preview, error) && read) ||
           fail(error, "cannot read %s: %s", name, error->message);
}
