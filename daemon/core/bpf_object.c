#include "daemon/core/bpf_object.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define OLDEST_KERNEL "6.1"
#define LOG_END "\nprocessed "

/* The verifier's last word on a program. libbpf's callback has no other way to hand it over. */
static _Thread_local char refusal[160];

static void note_refusal(const char *log)
{
    const char *end = strstr(log, LOG_END);
    const char *line = end ? memrchr(log, '\n', end - log) : NULL;

    if (line)
        snprintf(refusal, sizeof(refusal), "%.*s", (int)(end - line - 1), line + 1);
}

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level > LIBBPF_INFO)
        return 0;

    AUTO_FREE char *text = format_arguments(format, arguments);
    if (getenv(BPF_DEBUG_VARIABLE))
        fputs(text, stderr);
    note_refusal(text);
    return 0;
}

bool bpf_step_failed(const char *step, struct error *error)
{
    const char *remedy =
        "Linux " OLDEST_KERNEL " or later is needed; set " BPF_DEBUG_VARIABLE "=1 for details";
    int cause = errno;

    if (cause == EMFILE)
        remedy = "raise the limit with ulimit -n";
    else if (geteuid() != 0 && (cause == EPERM || cause == EACCES))
        remedy = "run with sudo";
    else if (cause == EPERM)
        remedy = "a container needs CAP_BPF, CAP_PERFMON, and a seccomp profile that allows bpf "
                 "and perf_event_open";
    else if (access(KERNEL_BTF, R_OK) != 0)
        remedy = "the kernel must offer " KERNEL_BTF " (CONFIG_DEBUG_INFO_BTF)";
    errno = cause;
    return fail(error, "cannot %s: %m; %s", step, remedy);
}

bool bpf_programs_open(struct bpf_programs *self, const char *start, const char *end,
                       struct error *error)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kiri");

    libbpf_set_print(print_libbpf);
    self->object = bpf_object__open_mem(start, end - start, &options);
    return self->object || bpf_step_failed("open the BPF programs", error);
}

/* The verifier also writes its log when it has no fault to find, and old ones know too little. */
static bool was_refused(void)
{
    struct utsname system;

    return refusal[0] && errno != EMFILE && errno != ENOMEM && uname(&system) == 0 &&
           strverscmp(system.release, OLDEST_KERNEL) >= 0;
}

bool bpf_programs_load(struct bpf_programs *self, struct error *error)
{
    struct bpf_map *map = bpf_map_named(self, ".bss");

    refusal[0] = '\0';
    if (bpf_object__load(self->object) != 0)
        return was_refused()
                   ? fail(error,
                          "the kernel's verifier refused a BPF program (\"%s\"); that is a "
                          "fault in Kiri, which a build by another clang may avoid; "
                          "set " BPF_DEBUG_VARIABLE "=1 for details",
                          refusal)
                   : bpf_step_failed("load the BPF programs", error);

    void *variables = mmap(NULL, bpf_map__value_size(map), PROT_READ | PROT_WRITE, MAP_SHARED,
                           bpf_map__fd(map), 0);
    if (variables == MAP_FAILED)
        return bpf_step_failed("map the BPF variables", error);

    /* libbpf's copy of their first values. Where that is the map itself, this does nothing. */
    size_t size;
    void *first_values = (void *)bpf_map__initial_value(map, &size);
    madvise(first_values, size, MADV_REMOVE);
    self->variables = variables;
    self->variables_size = bpf_map__value_size(map);
    return true;
}

void bpf_programs_close(struct bpf_programs *self)
{
    vector_each (link, &self->links)
        bpf_link__destroy(*link);
    vector_deinit(&self->links);
    if (self->variables)
        munmap(self->variables, self->variables_size);
    bpf_object__close(self->object);
    *self = (struct bpf_programs){0};
}

bool bpf_programs_keep(struct bpf_programs *self, struct bpf_link *link)
{
    if (link)
        vector_push(&self->links, link);
    return link;
}

bool bpf_programs_probe(struct bpf_programs *self, const char *name, int fd, size_t offset)
{
    AUTO_FREE char *path = format_string("/proc/self/fd/%d", fd);

    return bpf_programs_keep(
        self, bpf_program__attach_uprobe(bpf_program_named(self, name), false, -1, path, offset));
}
