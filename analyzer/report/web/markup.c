#include "analyzer/report/web/markup.h"

#include <string.h>

static void write_escaped(FILE *out, const char *text, size_t size, const char *special,
                          const char *prefix, const char *suffix)
{
    for (size_t i = 0; i < size; i++) {
        if (strchr(special, text[i]))
            fprintf(out, "%s%02x%s", prefix, (unsigned)text[i], suffix);
        else
            putc_unlocked(text[i], out);
    }
}

void markup_text_part(FILE *out, const char *text, size_t size)
{
    write_escaped(out, text, size, "<>&\"", "&#x", ";");
}

void markup_text(FILE *out, const char *text)
{
    markup_text_part(out, text, strlen(text));
}

/* JSON has these characters only inside strings, where an escape means the same. */
static int write_json_part(const char *text, size_t size, void *out)
{
    write_escaped(out, text, size, "<>&", "\\u00", "");
    return 0;
}

void markup_json(FILE *out, json_t *value)
{
    json_dump_callback(value, write_json_part, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    json_decref(value);
}
