/* The input is one of BEAM's records, a symbol of GHC's and a line of a perf map. */
#include "daemon/runtimes/beam/module.h"
#include "daemon/runtimes/perf_map/line.h"
#include "objects/haskell/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct beam_module *module = beam_module_parse(cursor_over(bytes, size), "/beam.smp");
    AUTO_FREE char *text = memcpy(allocate(size + 1, 1), bytes, size);
    struct source_name name = {0};
    struct perf_map_line line;
    named_frames names = {0};

    if (module) {
        vector_each (function, &module->functions) {
            if (beam_module_function_at(module, function->end - 1))
                module->code.operations->name(&module->code, function->end - 1, &names);
        }
        code_release(&module->code);
    }
    source_name_of(text, &name);
    perf_map_line_parse(text, &line);
    source_name_deinit(&name);
    vector_deinit(&names);
    return 0;
}
