/*
 * name_tool addresses FILE [ROOT]   names the hexadecimal addresses on standard input
 * name_tool inlined FILE [ROOT]     lists the functions that were inlined
 * name_tool kernel                  names kernel addresses
 * name_tool demangle                demangles each line
 *
 * Each frame is a line of tab-separated fields. An empty line ends an answer.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "daemon/process/kernel_code.h"
#include "objects/symbols.h"
#include "objects/symbols/demangle.h"

static void print_frame(const struct named_frame *frame)
{
    const struct trace_function *function = &frame->function;

    printf("%d\t%s\t%s\t%s\t%u\t%s\t%u\t%s\t", function->kind, function->name, function->module,
           function->file, function->line, frame->file, frame->line, function->variant ?: "");
    for (const char *next = function->shared_with ?: ""; *next; next++)
        putchar(*next == '\n' ? '|' : *next);
    putchar('\n');
}

static void print_function(const struct trace_function *function, void *context)
{
    (void)context;
    print_frame(&(struct named_frame){.function = *function, .file = ""});
}

static void name_addresses(struct symbols *symbols, struct code *kernel)
{
    named_frames names = {0};

    for (char line[64]; fgets(line, sizeof(line), stdin); names.count = 0) {
        uint64_t address = strtoull(line, NULL, 16);

        if (kernel)
            kernel->operations->name(kernel, address, &names);
        else
            symbols_name(symbols, address, &names);
        vector_each (frame, &names)
            print_frame(frame);
        putchar('\n');
        fflush(stdout);
    }
    vector_deinit(&names);
}

static void demangle_lines(void)
{
    AUTO_FREE char *line = NULL;

    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';

        AUTO_FREE char *name = demangle(line);
        puts(name);
    }
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "demangle") == 0) {
        demangle_lines();
        return EXIT_SUCCESS;
    }
    if (count > 1 && strcmp(words[1], "kernel") == 0) {
        struct code *kernel = kernel_code_create();

        name_addresses(NULL, kernel);
        code_release(kernel);
        return EXIT_SUCCESS;
    }
    if (count < 3)
        return EXIT_FAILURE;

    AUTO_CLOSE int root = open(count > 3 ? words[3] : "/", O_PATH);
    AUTO_CLOSE int fd = open_in_root(root, words[2]);
    struct stat status;
    if (fstat(fd, &status) != 0)
        return EXIT_FAILURE;

    struct object_file file = {fd, root, words[2], status.st_size, status.st_mtim};
    struct symbols *symbols = symbols_open(&file);
    if (strcmp(words[1], "inlined") == 0)
        symbols_each_inlined(symbols, print_function, NULL);
    else
        name_addresses(symbols, NULL);
    symbols_close(symbols);
    return EXIT_SUCCESS;
}
