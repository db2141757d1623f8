/*
 * Kernel frames only come from BPF, so BPF can name them too. That takes microseconds, where
 * reading /proc/kallsyms takes 50 ms, and it knows modules and programs that were loaded a moment
 * ago.
 */
#include "daemon/process/kernel_code.h"

#include <bpf/bpf.h>

#include "bpf/kernel_names.h"
#include "daemon/core/bpf_object.h"
#include "lib/base/embed.h"

EMBED_GENERATED(naming_object, "kernel_names.bpf.o");

#define CORE_MODULE "kernel"
#define UNNAMED "[kernel, no symbol]"

struct kernel_code {
    struct code code;
    bool was_loaded;
    struct bpf_programs programs; /* with no variables if the kernel refused it */
    struct helper *helper;
    byte_vector name;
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

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    struct kernel_code *kernel = CONTAINER_OF(code, struct kernel_code, code);
    struct trace_function function = {TRACE_KERNEL, UNNAMED, CORE_MODULE,
                                      CORE_MODULE,  "",      .line = 0};
    char *text = ask_kernel(kernel, address);

    if (text)
        function.name = plain_name(kernel, strsep(&text, " "));
    if (text && *text++ == '[')
        function.module = function.object = strsep(&text, "]");
    vector_push(names, (struct named_frame){.function = function, .file = ""});
}

static void destroy(struct code *code)
{
    struct kernel_code *kernel = CONTAINER_OF(code, struct kernel_code, code);

    bpf_programs_close(&kernel->programs);
    bytes_deinit(&kernel->name);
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
