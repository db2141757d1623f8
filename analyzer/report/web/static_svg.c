#include "analyzer/report/web/static_svg.h"

#include <ctype.h>
#include <math.h>

#include "analyzer/report/text_width.h"
#include "analyzer/report/web/markup.h"

enum {
    MARGIN = 16,
    INNER_WIDTH = STATIC_SVG_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 18,
    BASELINE = 13, /* within a row */
    MOST_ROWS = 200,
    NARROWEST_BOX = 1,
};

#define COLUMN_WIDTH 6.65 /* of a monospaced font at 11 pixels */
#define TITLE_COLUMN_WIDTH 9.7
#define QUIET "#626a73"
#define CAUTION "#8a5a00"
#define NARROW_FRAMES "#ececea"
#define HATCH "url(#hatch)"

struct box {
    uint32_t node;
    uint64_t amount;
    double left;
};

struct boxes {
    VECTOR(struct box) list;
};

struct static_svg {
    FILE *out;
    const struct report_request *request;
    const struct colouring *colouring;
    double scale; /* pixels for a unit of the metric */
    unsigned top; /* of the row being drawn */
};

static void write_fitted(FILE *out, const char *text, int columns)
{
    if (!*text_within(text, columns)) {
        markup_text(out, text);
    } else {
        markup_text_part(out, text, text_within(text, columns - 1) - text);
        fputs("…", out);
    }
}

static void draw_paragraph(struct static_svg *svg, const char *text, const char *colour)
{
    while (*text) {
        size_t size = text_within(text, (size_t)(INNER_WIDTH / COLUMN_WIDTH)) - text;
        const char *space = text[size] ? memrchr(text, ' ', size) : NULL;

        if (space)
            size = space - text + 1;
        fprintf(svg->out, "<text x=\"%d\" y=\"%u\" fill=\"%s\">", MARGIN, svg->top + BASELINE,
                colour);
        markup_text_part(svg->out, text, size);
        fputs("</text>\n", svg->out);
        svg->top += ROW_HEIGHT - 2;
        text += size;
    }
}

static void draw_headline(struct static_svg *svg, const struct headline *headline)
{
    fprintf(svg->out, "<text x=\"%d\" y=\"%u\" font-size=\"16\" font-weight=\"bold\">", MARGIN,
            svg->top + BASELINE);
    write_fitted(svg->out, headline->title, (int)(INNER_WIDTH / TITLE_COLUMN_WIDTH));
    fputs("</text>\n", svg->out);
    svg->top += ROW_HEIGHT + 4;
    vector_each (line, &headline->lines)
        draw_paragraph(svg, line == headline->lines.items ? headline->context.items[0] : *line,
                       QUIET);
    vector_each (caution, &headline->cautions)
        draw_paragraph(svg, *caution, CAUTION);
}

static void draw_rectangle(struct static_svg *svg, double left, unsigned top, double width,
                           unsigned height, const char *colour)
{
    fprintf(svg->out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%u\" fill=\"%s\"/>", left,
            svg->top + top, width, height, colour);
}

/* With no colour, the swatch is hatched. */
static void draw_legend_entry(struct static_svg *svg, double *left, const char *text,
                              const char *colour)
{
    enum {
        MOST_COLUMNS = 40,
        SWATCH = 9
    };
    double width = SWATCH + (fmin((double)text_width(text), MOST_COLUMNS) + 3) * COLUMN_WIDTH;

    if (*left + width > MARGIN + INNER_WIDTH) {
        *left = MARGIN;
        svg->top += ROW_HEIGHT;
    }
    draw_rectangle(svg, *left, BASELINE - SWATCH + 1, SWATCH, SWATCH, colour ?: QUIET);
    if (!colour)
        draw_rectangle(svg, *left, BASELINE - SWATCH + 1, SWATCH, SWATCH, HATCH);
    fprintf(svg->out, "<text x=\"%.1f\" y=\"%u\" fill=\"" QUIET "\">", *left + SWATCH + 4,
            svg->top + BASELINE);
    write_fitted(svg->out, text, MOST_COLUMNS);
    fputs("</text>\n", svg->out);
    *left += width;
}

static void draw_legend(struct static_svg *svg)
{
    double left = MARGIN;

    svg->top += 4;
    vector_each (entry, &svg->colouring->legend)
        draw_legend_entry(svg, &left, entry->text, colour_code(entry->colour));
    if (svg->request->profile->has_waiting)
        draw_legend_entry(svg, &left, "hatched: waiting", NULL);
    svg->top += ROW_HEIGHT + 8;
}

static void write_tooltip(struct static_svg *svg, uint32_t node)
{
    const struct profile *profile = svg->request->profile;
    const struct comparison *comparison = svg->request->comparison;
    const struct weight *total = profile->nodes.items[node].total;

    fputs("<title>", svg->out);
    markup_text(svg->out, node ? node_function(profile, node)->label : ROOT_FRAME_NAME);
    fprintf(svg->out, " (%s, %.2f%%", profile_format_amount(profile, total->amount).text,
            percent_of(total->amount, profile_weight(profile)->amount));
    if (total->waiting)
        fprintf(svg->out, ", %s waiting", format_duration(total->waiting).text);
    if (comparison)
        fprintf(svg->out, ", base %s",
                profile_format_amount(profile, comparison->nodes[node].base.amount).text);
    fputs(")</title>", svg->out);
}

/* The end of a qualified name says most, so outer namespaces go until the name fits. */
static void write_name(FILE *out, const char *name, int columns)
{
    const char *start = name, *end = name + strlen(name);
    int nesting = 0;

    for (const char *next = name; next < end && end - start > columns - (start > name); next++) {
        nesting += (*next == '<' || *next == '(') - (*next == '>' || *next == ')');
        if (!nesting && strncmp(next, "::", 2) == 0)
            start = next + 2;
        else if (!nesting && (*next == '.' || *next == '/') && isalpha((unsigned char)next[1]))
            start = next + 1;
    }
    fputs(start > name ? "…" : "", out);
    write_fitted(out, start, columns - (start > name));
}

static void draw_box(struct static_svg *svg, const struct box *box)
{
    const struct profile *profile = svg->request->profile;
    uint64_t waiting = profile->nodes.items[box->node].total->waiting;
    double width = (double)box->amount * svg->scale;
    int columns = (int)((width - 5) / COLUMN_WIDTH);

    width -= fmin(1, width / 4);
    double waited = width * percent_of(waiting, box->amount) / 100;
    fputs("<g>", svg->out);
    write_tooltip(svg, box->node);
    draw_rectangle(svg, box->left, 0, width, ROW_HEIGHT - 1,
                   colour_code(colour_of_node(svg->colouring, box->node)));
    if (waited > 0)
        draw_rectangle(svg, box->left + width - waited, 0, waited, ROW_HEIGHT - 1, HATCH);
    if (columns >= 3) {
        fprintf(svg->out, "<text x=\"%.1f\" y=\"%u\">", box->left + 3, svg->top + BASELINE - 1);
        write_name(svg->out,
                   box->node ? node_function(profile, box->node)->frame_name : ROOT_FRAME_NAME,
                   columns);
        fputs("</text>", svg->out);
    }
    fputs("</g>\n", svg->out);
}

static int compare_widest_first(const void *left, const void *right)
{
    const struct box *a = left, *b = right;

    return COMPARE(b->amount, a->amount) ?: COMPARE(a->node, b->node);
}

/* Narrow children become one grey box, so that their weight is not taken for their parent's own. */
static void draw_children(struct static_svg *svg, const struct box *parent, struct boxes *row)
{
    const struct node *nodes = svg->request->profile->nodes.items;
    size_t first = row->list.count;
    double left = parent->left, narrow = 0;

    for (uint32_t child = parent->node + 1; child < nodes[parent->node].end;
         child = nodes[child].end) {
        double width = (double)nodes[child].total->amount * svg->scale;

        if (width >= NARROWEST_BOX)
            vector_push(&row->list,
                        (struct box){.node = child, .amount = nodes[child].total->amount});
        else
            narrow += width;
    }
    if (svg->request->sort == SORT_DEFAULT && row->list.count > first)
        qsort(row->list.items + first, row->list.count - first, sizeof(struct box),
              compare_widest_first);
    for (size_t i = first; i < row->list.count; i++) {
        row->list.items[i].left = left;
        left += (double)row->list.items[i].amount * svg->scale;
        draw_box(svg, &row->list.items[i]);
    }
    if (narrow >= NARROWEST_BOX)
        draw_rectangle(svg, left, 0, narrow - fmin(1, narrow / 4), ROW_HEIGHT - 1, NARROW_FRAMES);
}

static void draw_frames(struct static_svg *svg)
{
    const struct profile *profile = svg->request->profile;
    struct box root = {.amount = profile_weight(profile)->amount, .left = MARGIN};
    struct boxes above = {0};

    svg->scale = INNER_WIDTH / (double)root.amount;
    draw_box(svg, &root);
    vector_push(&above.list, root);
    for (unsigned depth = 1; above.list.count && depth <= MOST_ROWS; depth++) {
        struct boxes row = {0};

        svg->top += ROW_HEIGHT;
        vector_each (box, &above.list)
            draw_children(svg, box, &row);
        vector_deinit(&above.list);
        above = row;
    }
    svg->top += ROW_HEIGHT;
    if (above.list.count && profile->max_depth > MOST_ROWS) {
        AUTO_FREE char *note = format_string(
            "Stacks are up to %s frames deep, and this picture stops at %d. Open the file in a "
            "browser to see the rest.",
            format_count(profile->max_depth).text, MOST_ROWS);
        draw_paragraph(svg, note, CAUTION);
    }
    vector_deinit(&above.list);
}

unsigned draw_static_svg(FILE *out, const struct report_request *request,
                         const struct headline *headline, const struct colouring *colouring)
{
    struct static_svg svg = {.out = out, .request = request, .colouring = colouring, .top = MARGIN};

    fputs("<g id=\"still\" font-family=\"Menlo, Consolas, DejaVu Sans Mono, monospace\" "
          "font-size=\"11\" fill=\"#1d2126\">\n"
          "<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
          "patternTransform=\"rotate(45)\"><rect width=\"2\" height=\"5\" fill=\"#ffffff\" "
          "opacity=\"0.75\"/></pattern>\n"
          "<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n",
          out);
    draw_headline(&svg, headline);
    draw_legend(&svg);
    if (profile_weight(request->profile)->amount)
        draw_frames(&svg);
    else
        draw_paragraph(&svg, "No samples here.", QUIET);
    fputs("</g>\n", out);
    return svg.top + MARGIN / 2;
}
