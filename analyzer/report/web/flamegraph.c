/* An SVG file: a static picture, and the scripts that replace it where the viewer runs them. */
#include "analyzer/report/web/markup.h"
#include "analyzer/report/web/script_data.h"
#include "analyzer/report/web/static_svg.h"

static bool write_flamegraph(const struct report_request *request, FILE *out, struct error *error)
{
    CLEANUP(headline_deinit) struct headline headline;
    CLEANUP(colouring_deinit) struct colouring colouring;
    AUTO_FREE char *picture = NULL;
    size_t size;
    FILE *buffer = open_memstream(&picture, &size); /* its height must be written before it */

    headline_init(&headline, request);
    colouring_init(&colouring, request);
    unsigned height = buffer ? draw_static_svg(buffer, request, &headline, &colouring) : 0;
    if (!buffer || fclose(buffer) != 0)
        return fail(error, "cannot draw the flame graph: %m");

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
            "width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n<title>",
            STATIC_SVG_WIDTH, height, STATIC_SVG_WIDTH, height);
    markup_text(out, headline.title);
    fprintf(out, "</title>\n%s", picture);
    fputs("<script type=\"text/css\" id=\"style\"><![CDATA[\n", out);
    write_style(out, DOCUMENT_PICTURE);
    fputs("]]></script>\n", out);
    write_script_data(out, DOCUMENT_PICTURE, request, &headline, &colouring, false);
    fputs("<script><![CDATA[\n", out);
    write_script(out, DOCUMENT_PICTURE);
    fputs("]]></script>\n</svg>\n", out);
    return true;
}

const struct report flamegraph_report = {
    .name = "flamegraph",
    .purpose = "an SVG flame graph; red and blue with --base",
    .traits = REPORT_SHORT_NAMES | REPORT_COMPARES,
    .write = write_flamegraph,
};
