/*
 * Kernel frames only come from BPF, so BPF can name them too. That takes microseconds, where
 * reading /proc/kallsyms takes 50 ms, and it knows modules and programs that were loaded a moment
 * ago.
 */
#include "daemon/process/kernel_code.h"

#include <bpf/bpf.h>
#include <stdio.h>

#include "bpf/kernel_names.h"
#include "daemon/core/bpf_object.h"
#include "lib/base/embed.h"
#include "lib/base/intern.h"

EMBED_GENERATED(naming_object, "kernel_names.bpf.o");

#define CORE_MODULE "kernel"
#define UNNAMED "[kernel, no symbol]"

struct kernel_code {
    struct code code;
    bool was_loaded;
    struct bpf_programs programs; /* with no variables if the kernel refused it */
    struct helper *helper;
    byte_vector name;

    /* Of the core's functions that were asked for: */
    struct intern_table symbols, starts;
    VECTOR(uint32_t) namesakes; /* by symbol, how many functions have it */
    VECTOR(uint32_t) ordinals;  /* by start, which of those it is */
    char variant[16];
};

/* NULL if the kernel has no name for it. */
static char *ask_kernel(struct kernel_code *kernel, uint64_t address)
{
    LIBBPF_OPTS(bpf_test_run_opts, run);
    struct error ignored;

    if (!kernel->was_loaded &&
        bpf_programs_open(&kernel->programs, naming_object, naming_object_end, &ignored))
        bpf_programs_load(&kernel->programs, &ignored);
    kernel->was_loaded = true;

    struct kernel_naming *naming = kernel->programs.variables;
    if (!naming)
        return NULL;
    naming->address = address;
    if (bpf_prog_test_run_opts(
            bpf_program__fd(bpf_program_named(&kernel->programs, "name_address")), &run) != 0 ||
        run.retval != 0 || strncmp(naming->text, "0x", 2) == 0)
        return NULL;
    return naming->text;
}

/* Most names have no suffix and are not Rust's. */
static const char *plain_name(struct kernel_code *kernel, const char *name)
{
    AUTO_BYTES arguments = {0};

    bytes_add_string(&arguments, name);
    if ((!strchr(name, '.') && strncmp(name, "_R", 2) != 0 && strncmp(name, "_Z", 2) != 0) ||
        !helper_ask(kernel->helper, REQUEST_DEMANGLE, NULL, &arguments, &kernel->name))
        return name;

    struct cursor reply = bytes_cursor(&kernel->name);
    return cursor_string(&reply);
}

/* Static functions of one name are numbered as they are met, so no address reaches the trace. */
static const char *variant_of(struct kernel_code *kernel, const char *symbol, uint64_t start)
{
    bool is_new;
    uint32_t function = intern(&kernel->starts, &start, sizeof(start), &is_new);

    if (is_new) {
        uint32_t name = intern_string(&kernel->symbols, symbol, NULL);

        vector_resize(&kernel->namesakes, intern_count(&kernel->symbols));
        vector_push(&kernel->ordinals, ++kernel->namesakes.items[name]);
    }
    snprintf(kernel->variant, sizeof(kernel->variant), "#%u", kernel->ordinals.items[function]);
    return kernel->ordinals.items[function] > 1 ? kernel->variant : "";
}

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    struct kernel_code *kernel = CONTAINER_OF(code, struct kernel_code, code);
    struct trace_function function = {TRACE_KERNEL, UNNAMED, CORE_MODULE,
                                      CORE_MODULE,  "",      .line = 0};
    char *text = ask_kernel(kernel, address);
    char *offset = text ? strchr(text, '+') : NULL;

    if (offset) {
        char *module = strchr(offset, '[');

        *offset++ = '\0';
        function.name = plain_name(kernel, text);
        /* A module that is loaded again has the same functions at other addresses. */
        if (module)
            function.module = function.object = strsep(&module, "]") + 1;
        else
            function.variant = variant_of(kernel, text, address - strtoull(offset, NULL, 16));
    }
    vector_push(names, (struct named_frame){.function = function, .file = ""});
}

static void destroy(struct code *code)
{
    struct kernel_code *kernel = CONTAINER_OF(code, struct kernel_code, code);

    bpf_programs_close(&kernel->programs);
    bytes_deinit(&kernel->name);
    intern_deinit(&kernel->symbols);
    intern_deinit(&kernel->starts);
    vector_deinit(&kernel->namesakes);
    vector_deinit(&kernel->ordinals);
    free(kernel);
}

struct code *kernel_code_create(struct helper *helper)
{
    static const struct code_operations operations = {.name = name_address, .destroy = destroy};
    struct kernel_code *kernel = allocate(1, sizeof(*kernel));

    code_init(&kernel->code, &operations);
    kernel->helper = helper;
    return &kernel->code;
}
