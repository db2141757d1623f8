#include "daemon/runtimes/python/catalogue.h"

#include "daemon/runtimes/python/lines.h"
#include "daemon/runtimes/python/methods.h"
#include "daemon/runtimes/python/module_name.h"
#include "lib/base/intern.h"
#include "lib/base/units.h"

#define PYTHON_OBJECT "[python]"
#define MAX_CATALOGUE_SIZE (32 * MIB) /* a program may make new code for ever */

enum {
    ENTRY_OVERHEAD = 256,
    MAX_LOOKS = 512, /* at new code in the live process, for one sample */
};

/* A frame's address is its instruction's offset plus 1, and 0 before the first. */
struct python_code {
    struct code code;
    char *name, *module, *file;
    uint32_t first_line;
    unsigned minor;
    byte_vector line_table; /* empty if it was gone */
};

struct source_file {
    char *path, *module; /* NULL if it was no text */
};

struct python_catalogue {
    unsigned references;
    size_t size;
    struct intern_table file_ids, code_ids;
    VECTOR(struct source_file) files;
    VECTOR(struct python_code *) codes; /* NULL for one that failed validation */
    byte_vector key;
};

/* Of one section. */
struct reader {
    struct python_catalogue *catalogue;
    struct python_heap heap;
    int root_fd;
    struct cursor section;
    unsigned looks;
    bool has_file;
    uint32_t file;
};

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    const struct python_code *self = CONTAINER_OF(code, struct python_code, code);
    uint32_t line = address ? python_line_at(bytes_cursor(&self->line_table), self->minor,
                                             self->first_line, address - 1)
                            : self->first_line;

    vector_push(names, (struct named_frame){{TRACE_PYTHON, self->name, self->module, PYTHON_OBJECT,
                                             self->file, self->first_line, "", "", ""},
                                            self->file,
                                            line});
}

static void destroy_code(struct code *code)
{
    struct python_code *self = CONTAINER_OF(code, struct python_code, code);

    free(self->name);
    free(self->module);
    free(self->file);
    bytes_deinit(&self->line_table);
    free(self);
}

static const struct code_operations operations = {.name = name_address, .destroy = destroy_code};

struct python_catalogue *python_catalogue_create(void)
{
    return python_catalogue_retain(allocate(1, sizeof(struct python_catalogue)));
}

struct python_catalogue *python_catalogue_retain(struct python_catalogue *catalogue)
{
    catalogue->references++;
    return catalogue;
}

static void empty(struct python_catalogue *catalogue)
{
    vector_each (file, &catalogue->files) {
        free(file->path);
        free(file->module);
    }
    vector_each (code, &catalogue->codes)
        code_release(*code ? &(*code)->code : NULL);
    vector_deinit(&catalogue->files);
    vector_deinit(&catalogue->codes);
    intern_deinit(&catalogue->file_ids);
    intern_deinit(&catalogue->code_ids);
    bytes_deinit(&catalogue->key);
    *catalogue = (struct python_catalogue){.references = catalogue->references};
}

void python_catalogue_release(struct python_catalogue *catalogue)
{
    if (--catalogue->references)
        return;
    empty(catalogue);
    free(catalogue);
}

static uint32_t intern_parts(struct python_catalogue *catalogue, struct intern_table *table,
                             struct cursor head, struct cursor text, bool *is_new)
{
    catalogue->key.count = 0;
    bytes_add(&catalogue->key, head.next, head.left);
    bytes_add(&catalogue->key, text.next, text.left);

    uint32_t id = intern(table, catalogue->key.items, catalogue->key.count, is_new);
    if (*is_new)
        catalogue->size += ENTRY_OVERHEAD + 3 * catalogue->key.count;
    return id;
}

static uint32_t find_file(struct reader *reader, const struct python_frame *frame,
                          struct cursor text)
{
    struct python_catalogue *catalogue = reader->catalogue;
    bool is_new;
    uint32_t id = intern_parts(catalogue, &catalogue->file_ids,
                               cursor_over(&frame->file, sizeof(frame->file)), text, &is_new);

    if (is_new) {
        struct source_file file = {.path = python_decode(text, frame->file.width)};

        if (file.path)
            file.module =
                python_module_name(reader->heap, frame->globals, file.path, reader->root_fd);
        catalogue->size += strlen(file.module ?: "");
        vector_push(&catalogue->files, file);
    }
    return id;
}

/* Whether the code object is still the one that the sample saw. */
static bool is_unchanged(struct python_heap heap, const struct python_frame *frame,
                         const struct python_code *code)
{
    const struct python_settings *offsets = &heap.layout->settings;
    uint64_t words[PYTHON_CODE_START / sizeof(uint64_t) + PYTHON_CODE_WORDS];
    uint32_t first_line;

    if (!memory_read_exactly(heap.memory, frame->code, words, sizeof(words)))
        return false;
    memcpy(&first_line, (uint8_t *)words + offsets->code_first_line, sizeof(first_line));

    /* The allocator links freed blocks through the word that was the reference count. */
    return words[0] && words[0] <= UINT32_MAX && first_line == frame->first_line &&
           words[offsets->code_line_table / sizeof(uint64_t)] == frame->line_table &&
           python_string_equals(heap, words[offsets->code_name / sizeof(uint64_t)], code->name) &&
           python_string_equals(heap, words[offsets->code_file / sizeof(uint64_t)], code->file);
}

/* Adds what the sample did not bring. */
static void look_at_code(struct python_heap heap, const struct python_frame *frame,
                         struct python_code *code)
{
    if (!python_read_bytes(heap, frame->line_table, &code->line_table) ||
        !is_unchanged(heap, frame, code)) {
        bytes_deinit(&code->line_table);
        return;
    }

    char *qualified = code->minor == 10 && *code->name != '<'
                          ? python_method_name(heap, frame->globals, frame->code)
                          : NULL;
    if (qualified) {
        free(code->name);
        code->name = qualified;
    }
}

static struct python_code *create_code(struct reader *reader, const struct python_frame *frame,
                                       struct cursor text)
{
    const struct source_file *file = &reader->catalogue->files.items[reader->file];
    char *name = file->path ? python_decode(text, frame->name.width) : NULL;

    if (!name)
        return NULL;

    struct python_code *code = allocate(1, sizeof(*code));
    code_init(&code->code, &operations);
    code->name = name;
    code->module = copy_string(file->module);
    code->file = copy_string(file->path);
    code->first_line = frame->first_line;
    code->minor = reader->heap.layout->minor;
    if (reader->looks++ < MAX_LOOKS && reader->catalogue->size < 2 * MAX_CATALOGUE_SIZE)
        look_at_code(reader->heap, frame, code);
    reader->catalogue->size += code->line_table.count + strlen(code->file) + strlen(code->module);
    return code;
}

/* Takes the texts that follow the frame. NULL if they are no names. */
static struct python_code *read_code(struct reader *reader, const struct python_frame *frame)
{
    struct python_catalogue *catalogue = reader->catalogue;
    struct cursor name = cursor_split(&reader->section, frame->name.size);
    struct cursor file = cursor_split(&reader->section, frame->file.size);

    if (reader->section.failed)
        return NULL;
    if (!(frame->flags & PYTHON_SAME_FILE)) {
        reader->file = find_file(reader, frame, file);
        reader->has_file = true;
    }
    if (!reader->has_file)
        return NULL;

    const uint64_t head[] = {frame->code, frame->line_table, frame->name.width,
                             (uint64_t)reader->file << 32 | frame->first_line};
    bool is_new;
    uint32_t id = intern_parts(catalogue, &catalogue->code_ids, cursor_over(head, sizeof(head)),
                               name, &is_new);
    if (is_new) {
        struct python_code *code = create_code(reader, frame, name);

        vector_push(&catalogue->codes, code);
    }
    return catalogue->codes.items[id];
}

/* From 3.13 on, a constructor returns through a frame that no traceback shows. */
static bool is_shim(const struct python_code *code)
{
    return !code->first_line && strcmp(code->name, code->file) == 0;
}

void python_catalogue_read(struct python_catalogue *catalogue, const struct process *process,
                           const struct python_layout *layout, struct cursor section,
                           struct python_stack *stack)
{
    struct reader reader = {
        catalogue, {process_memory(process), layout}, process->root_fd, .section = section};
    struct python_code *code = NULL;
    struct python_frame frame;

    if (catalogue->size > MAX_CATALOGUE_SIZE)
        empty(catalogue);
    stack->calls.count = 0;
    stack->is_whole = stack->is_collecting = false;
    while (reader.section.left >= sizeof(frame)) {
        cursor_copy(&reader.section, &frame, sizeof(frame));
        if (!(frame.flags & (PYTHON_NO_CODE | PYTHON_SAME_CODE)))
            code = read_code(&reader, &frame);

        struct python_call call = {marker_frame(TRACE_UNKNOWN), .anchor = frame.anchor};
        call.has_frame = !(frame.flags & PYTHON_NO_CODE) && !(code && is_shim(code));
        if (code)
            call.frame =
                (struct frame){&code->code, {frame.instruction < 0 ? 0 : frame.instruction + 1ULL}};
        vector_push(&stack->calls, call);
        stack->is_whole = frame.flags & PYTHON_OUTERMOST;
        stack->is_collecting = frame.flags & PYTHON_COLLECTING;
    }
}
