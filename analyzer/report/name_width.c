#include "analyzer/report/name_width.h"

#include <sys/param.h>

#include "analyzer/model/names/name_syntax.h"
#include "analyzer/report/text_width.h"
#include "lib/base/text.h"
#include "lib/base/vector.h"

/* Offsets in a name: "std::map" "::" | "find" | "(...) const (libx.so)" */
struct own_name {
    size_t start, end;
};

/* Empties brackets from the left, and only as many as it takes. */
static char *collapsed(const char *name, size_t width)
{
    struct name_reader reader = {name, name, .end = name + strlen(name)};
    size_t left = text_width(name);
    VECTOR(char) out = {0};

    for (struct name_part part; name_read_part(&reader, &part);) {
        bool has_inside = part.kind == PART_ARGUMENTS || part.kind == PART_PARAMETERS;
        AUTO_FREE char *inside =
            has_inside ? format_string("%.*s", (int)(part.inside_end - part.inside), part.inside)
                       : NULL;
        size_t taken = inside ? text_width(inside) : 0;

        if (left <= width || taken <= strlen(ELLIPSIS)) {
            vector_append(&out, part.start, part.end - part.start);
            continue;
        }

        size_t room = taken - MIN(taken, left - width);
        size_t kept = text_within(inside, room - MIN(room, strlen(ELLIPSIS))) - inside;
        vector_append(&out, part.start, part.inside + kept - part.start);
        vector_append(&out, ELLIPSIS, strlen(ELLIPSIS));
        vector_append(&out, part.inside_end, part.end - part.inside_end);
        left -= taken - MAX(room, strlen(ELLIPSIS));
    }
    vector_push(&out, '\0');
    return out.items;
}

/* A closure has no name but its function's. */
static bool is_nameless(const char *part)
{
    return *part == '{' || text_starts_with(part, "operator()") ||
           (text_starts_with(part, "func") && part[4] >= '0' && part[4] <= '9');
}

static struct own_name find_own_name(const char *name)
{
    struct name_reader reader = {name, name, .end = name + strlen(name)};
    struct own_name own = {0, 0};
    bool in_quotes = false;

    for (struct name_part part; name_read_part(&reader, &part);) {
        if (part.kind != PART_TEXT)
            continue;
        if (text_starts_with(part.start, " (") || text_starts_with(part.start, " [clone") ||
            text_starts_with(part.start, " [shared"))
            break;
        in_quotes ^= *part.start == '\'';
        own.end = part.end - name;
        if (!in_quotes && strchr(":.", *part.start) && !strchr(":.", *part.end) &&
            !is_nameless(part.end))
            own.start = own.end;
    }
    return own;
}

size_t name_least_width(const char *name)
{
    size_t indent = strspn(name, " ");
    AUTO_FREE char *text = collapsed(name + indent, 0);
    struct own_name own = find_own_name(text);
    size_t marks = strlen(ELLIPSIS) * ((own.start > 0) + (text[own.end] != '\0'));
    size_t whole = text_width(text);

    text[own.end] = '\0';
    return indent + MIN(whole, text_width(text + own.start) + marks);
}

static char *without_scopes(const char *text, size_t width)
{
    struct own_name own = find_own_name(text);
    size_t mark = strlen(ELLIPSIS), tail_width = text_width(text + own.start);
    const char *opening = own.start ? ELLIPSIS : "";

    if (own.start && tail_width + mark <= width) {
        size_t head_width = (width - mark - tail_width) / 2;
        const char *head_end = text_within(text, head_width);

        return format_string("%.*s" ELLIPSIS "%s", (int)(head_end - text), text,
                             text_last(text, width - mark - head_width));
    }

    AUTO_FREE char *kept =
        format_string("%s%.*s", opening, (int)(own.end - own.start), text + own.start);
    if (text_width(kept) + mark > width)
        return text_fitted(text + own.start, width);
    return format_string("%s" ELLIPSIS "%s", kept,
                         text_last(text + own.end, width - mark - text_width(kept)));
}

char *name_fitted(const char *name, size_t width)
{
    if (!width || text_width(name) <= width)
        return copy_string(name);

    size_t indent = MIN(strspn(name, " "), width - MIN(width, NARROWEST_WIDTH));
    AUTO_FREE char *text = collapsed(name + strspn(name, " "), width - indent);
    AUTO_FREE char *cut =
        text_width(text) > width - indent ? without_scopes(text, width - indent) : NULL;

    return format_string("%*s%s", (int)indent, "", cut ?: text);
}
