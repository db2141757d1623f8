#include "analyzer/report/text/source_file.h"

#include <sys/stat.h>

#include "analyzer/model/fold/source_roots.h"
#include "analyzer/report/text/terminal.h"
#include "lib/base/text.h"

enum {
    MAX_SOURCE_SIZE = 64 << 20,
    MAX_LINE_SIZE = 1000,
    TAB_WIDTH = 4,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static char *locate(const struct report_request *request, const char *path)
{
    source_roots roots = source_roots_resolve(&request->source_roots);
    char *copy = NULL;

    vector_each (root, &roots)
        copy = copy ?: find_copy_in_root(root, path);
    source_roots_deinit(&roots);
    return copy ?: copy_string(path);
}

static void split_lines(struct source_file *file, size_t size)
{
    char *next = file->content, *end = next + size;

    next += text_starts_with(next, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    while (next < end) {
        vector_push(&file->lines, next);
        next = memchr(next, '\n', end - next) ?: end;
        *next++ = '\0';
    }
}

void source_file_read(struct source_file *file, const struct report_request *request,
                      const char *path)
{
    AUTO_FREE char *found = locate(request, path);
    uint64_t recorded = request->profile->summary.start;
    struct stat status;
    FILE *stream;

    /* The path comes from the trace, so it may name a device or a pipe. */
    *file = (struct source_file){0};
    if (stat(found, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > MAX_SOURCE_SIZE || !(stream = fopen(found, "re")))
        return;
    file->path = text_printable(found);
    file->is_stale =
        recorded && (uint64_t)status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec > recorded;
    file->content = allocate(status.st_size + 1, 1);
    split_lines(file, fread(file->content, 1, status.st_size, stream));
    fclose(stream);
}

void source_file_deinit(struct source_file *file)
{
    free(file->path);
    free(file->content);
    vector_deinit(&file->lines);
}

char *source_file_line(const struct source_file *file, size_t number)
{
    char text[MAX_LINE_SIZE + TAB_WIDTH];
    size_t length = 0;

    if (!number || number > file->lines.count)
        return NULL;
    for (const char *next = file->lines.items[number - 1]; *next && length < MAX_LINE_SIZE;
         next++) {
        text[length++] = *next == '\t' || *next == '\r' ? ' ' : *next;
        while (*next == '\t' && length % TAB_WIDTH)
            text[length++] = ' ';
    }
    while (length && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    return text_printable(text);
}

void source_file_warn_if_stale(const struct source_file *file, const struct report_request *request,
                               FILE *out)
{
    if (file->is_stale)
        print_prose(request, out, STYLE_WARNING,
                    "! %s is newer than the recording, so its text may not be what ran.",
                    file->path);
}
