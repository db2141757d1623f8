#include "daemon/symbols/kernel.h"

#include <fcntl.h>

#include "daemon/symbols/demangle.h"
#include "daemon/symbols/range.h"

enum {
    READ_SIZE = 64 * 1024
};

struct kernel_symbol {
    uint64_t address;
    const char *name, *module;
};

struct kernel_code {
    struct code code;
    bool is_read;
    VECTOR(char) text;
    VECTOR(struct kernel_symbol) symbols;
    char *name;
};

static int compare_symbols(const void *left, const void *right)
{
    return COMPARE(((const struct kernel_symbol *)left)->address,
                   ((const struct kernel_symbol *)right)->address);
}

static void read_symbols(struct kernel_code *kernel)
{
    AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    ssize_t size;

    do {
        vector_reserve(&kernel->text, kernel->text.count + READ_SIZE + 1);
        size = read(fd, kernel->text.items + kernel->text.count, READ_SIZE);
        kernel->text.count += size > 0 ? size : 0;
    } while (size > 0);
    vector_push(&kernel->text, '\0');

    for (char *rest = kernel->text.items, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);

        if (!address || strlen(line) < 4 || !strchr("tTwW", line[1]))
            continue;
        line += 3;

        const char *name = strsep(&line, "\t");
        const char *module = line ? strsep((line++, &line), "]") : "kernel";
        vector_push(&kernel->symbols, (struct kernel_symbol){address, name, module});
    }
    vector_sort(&kernel->symbols, compare_symbols);
    kernel->is_read = true;
}

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    struct kernel_code *kernel = CONTAINER_OF(code, struct kernel_code, code);
    struct kernel_symbol found = {0, "[kernel]", "kernel"};

    if (!kernel->is_read)
        read_symbols(kernel);

    size_t count = count_up_to(&kernel->symbols, address);
    if (count)
        found = kernel->symbols.items[count - 1];
    free(kernel->name);
    kernel->name = demangle(found.name);

    struct trace_function function = {TRACE_KERNEL, kernel->name, found.module,
                                      found.module, "",           0};
    vector_push(names, (struct named_frame){.function = function, .file = ""});
}

static void destroy(struct code *code)
{
    struct kernel_code *kernel = CONTAINER_OF(code, struct kernel_code, code);

    vector_deinit(&kernel->text);
    vector_deinit(&kernel->symbols);
    free(kernel->name);
    free(kernel);
}

struct code *kernel_code_create(void)
{
    static const struct code_operations operations = {name_address, destroy};
    struct kernel_code *kernel = allocate(1, sizeof(*kernel));

    code_init(&kernel->code, &operations);
    return &kernel->code;
}
