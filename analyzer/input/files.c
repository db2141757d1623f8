#include "analyzer/input/files.h"

#include <dirent.h>
#include <sys/param.h>

void input_close(struct input *input)
{
    if (input->reader)
        trace_reader_close(input->reader);
    if (input->file && input->file != stdin)
        fclose(input->file);
    input->reader = NULL;
    input->file = NULL;
}

/* A trace's first byte may also start a line of text, as in "(root) 1"; its second cannot. */
static bool holds_trace(FILE *file)
{
    int first = getc(file), second = getc(file);

    ungetc(second, file);
    ungetc(first, file);
    return trace_may_start_with(first) && (second == EOF || (second & 0xc0) == 0x80);
}

static bool input_open(struct input *input, struct error *error)
{
    input->file = strcmp(input->path, "-") == 0 ? stdin : fopen(input->path, "re");
    if (!input->file || fstat(fileno(input->file), &input->status) != 0)
        return fail(error, "cannot open %s: %m", input->name);

    input->is_trace = input->in_folder || holds_trace(input->file);
    if (ferror(input->file))
        return fail(error, "cannot read %s: %m", input->name);
    if (!input->is_trace)
        return true;
    input->reader = trace_reader_open(input->file, input->name, error);
    if (!input->reader)
        return false;

    const struct trace_header *header = trace_reader_header(input->reader);
    input->start = MIN(header->start, MAX_AMOUNT);
    input->recording = header->recording_id;
    input->part = header->part;
    return true;
}

/* Takes over `path`. */
static void add_file(struct inputs *inputs, char *path, bool in_folder)
{
    vector_push(&inputs->list, (struct input){path, strcmp(path, "-") ? path : "standard input",
                                              .in_folder = in_folder});
}

static int is_named_as_trace(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix && strcasecmp(suffix, ".trace") == 0 && entry->d_name[0] != '.';
}

static bool add_path(struct inputs *inputs, const char *path, struct error *error)
{
    struct stat status;

    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        add_file(inputs, copy_string(path), false);
        return true;
    }

    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_named_as_trace, alphasort);
    size_t before = inputs->list.count;
    if (count < 0)
        return fail(error, "cannot list %s: %m", path);
    for (int i = 0; i < count; i++) {
        char *member = format_string("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                                     entries[i]->d_name);

        if (stat(member, &status) != 0 || S_ISREG(status.st_mode))
            add_file(inputs, member, true);
        else
            free(member);
        free(entries[i]);
    }
    return inputs->list.count > before ||
           fail(error, "cannot read %s: the folder has no *.trace file", path);
}

static void note_skipped(struct inputs *inputs, struct input *input, const char *reason)
{
    AUTO_FREE char *note = format_string("Skipped an input: %s.", reason);

    input->skipped = true;
    input_close(input);
    tally_note(inputs->tally, tally_text(inputs->tally, note));
}

bool inputs_open(struct inputs *inputs, struct input *input, struct error *error)
{
    if (input->file || input_open(input, error))
        return true;
    if (input->in_folder)
        note_skipped(inputs, input, error->message);
    return input->in_folder;
}

static bool is_same_file(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* `kiri-analyze -o run.trace` is an easy slip for `kiri-analyze run.trace`, and a costly one. */
static bool is_trace_file(const char *path)
{
    FILE *file = fopen(path, "re");
    bool found = file && holds_trace(file);

    if (file)
        fclose(file);
    return found;
}

static bool read_headers(struct inputs *inputs, const char *output, struct error *error)
{
    struct stat output_status;
    bool output_exists = output && stat(output, &output_status) == 0;
    bool any_usable = false;

    if (output_exists && S_ISREG(output_status.st_mode) && is_trace_file(output))
        return fail(error, "cannot write %s: it holds a trace; choose another --output", output);

    vector_each (input, &inputs->list) {
        if (!inputs_open(inputs, input, error))
            return false;
        any_usable |= !input->skipped;
        if (!S_ISREG(input->status.st_mode))
            continue;
        if (output_exists && is_same_file(&input->status, &output_status))
            return fail(error, "cannot write %s: it is also an input; choose another --output",
                        output);
        if (input->file != stdin)
            input_close(input);
    }
    return any_usable;
}

static bool is_duplicate(const struct input *first, const struct input *second)
{
    if (first->is_trace && second->is_trace)
        return first->recording == second->recording && first->part == second->part &&
               first->start == second->start;
    return is_same_file(&first->status, &second->status);
}

/* Brings copies together, the longest first. */
static int compare_inputs(const void *left, const void *right)
{
    const struct input *first = left, *second = right;

    return COMPARE(first->start, second->start)                   ?:
           COMPARE(first->recording, second->recording)           ?:
           COMPARE(first->part, second->part)                     ?:
           COMPARE(second->status.st_size, first->status.st_size) ?:
           COMPARE(first->status.st_ino, second->status.st_ino)   ?: strcmp(first->path, second->path);
}

static void skip_duplicates(struct inputs *inputs)
{
    const struct input *kept = NULL;

    vector_each (input, &inputs->list) {
        if (input->skipped)
            continue;
        if (!kept || !is_duplicate(kept, input)) {
            kept = input;
            continue;
        }

        AUTO_FREE char *reason = format_string("%s repeats %s", input->name, kept->name);
        note_skipped(inputs, input, reason);
    }
}

static void note_gaps(struct inputs *inputs)
{
    struct intern_table recordings = {0};
    VECTOR(const struct input *) previous = {0};

    vector_each (input, &inputs->list) {
        if (input->skipped || !input->is_trace)
            continue;

        uint32_t id = intern(&recordings, &input->recording, sizeof(input->recording), NULL);
        vector_resize(&previous, intern_count(&recordings));
        if (previous.items[id] && input->part > previous.items[id]->part + 1) {
            AUTO_FREE char *note =
                format_string("Part of the recording is missing between %s and %s.",
                              previous.items[id]->name, input->name);

            tally_note(inputs->tally, tally_text(inputs->tally, note));
        }
        previous.items[id] = input;
    }
    intern_deinit(&recordings);
    vector_deinit(&previous);
}

bool inputs_find(struct inputs *inputs, const string_list *paths, const char *output,
                 struct error *error)
{
    vector_each (path, paths) {
        if (!add_path(inputs, *path, error))
            return false;
    }
    if (!read_headers(inputs, output, error))
        return false;
    vector_sort(&inputs->list, compare_inputs);
    skip_duplicates(inputs);
    note_gaps(inputs);
    return true;
}

void inputs_deinit(struct inputs *inputs)
{
    vector_each (input, &inputs->list) {
        input_close(input);
        free(input->path);
    }
    vector_deinit(&inputs->list);
}
