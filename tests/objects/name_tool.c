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

#include "daemon/process/kernel_code.h"
#include "daemon/process/object.h"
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

static void name_addresses(struct code *code)
{
    VECTOR(uint64_t) addresses = {0};
    named_frames names = {0};

    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        vector_push(&addresses, strtoull(line, NULL, 16));
        if (code->operations->expect)
            code->operations->expect(code, addresses.items[addresses.count - 1]);
    }
    vector_each (address, &addresses) {
        names.count = 0;
        code->operations->name(code, *address, &names);
        vector_each (frame, &names)
            print_frame(frame);
        putchar('\n');
    }
    vector_deinit(&addresses);
    vector_deinit(&names);
    code_release(code);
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

static int examine(const struct helpers *helpers, const char *action, const char *path,
                   const char *root_path)
{
    AUTO_CLOSE int root = open(root_path, O_PATH);
    int fd = open_in_root(root, path);

    if (fd < 0)
        return EXIT_FAILURE;

    struct object *object = object_create(helpers, fd, root, path);
    if (strcmp(action, "inlined") == 0) {
        struct symbols *symbols = symbols_open(&object->file);

        symbols_each_inlined(symbols, print_function, NULL);
        symbols_close(symbols);
        code_release(&object->code);
    } else {
        name_addresses(&object->code);
    }
    return EXIT_SUCCESS;
}

int main(int count, char **words)
{
    struct warnings *warnings = warnings_create();
    struct helper *helper = helper_create(warnings);
    int status = EXIT_SUCCESS;

    if (count == 2 && strcmp(words[1], "demangle") == 0)
        demangle_lines();
    else if (count == 2 && strcmp(words[1], "kernel") == 0)
        name_addresses(kernel_code_create(helper));
    else if (count > 2)
        status = examine(&(struct helpers){helper, helper}, words[1], words[2],
                         count > 3 ? words[3] : "/");
    else
        status = EXIT_FAILURE;
    helper_destroy(helper);
    warnings_destroy(warnings);
    return status;
}
