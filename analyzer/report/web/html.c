/* One offline page. Its scripts build all that is seen; without them, the summary remains. */
#include "analyzer/report/web/markup.h"
#include "analyzer/report/web/script_data.h"

static void write_paragraph(FILE *out, const char *text)
{
    fputs("<p>", out);
    markup_text(out, text);
    fputs("</p>\n", out);
}

static void write_head(FILE *out, const struct headline *headline)
{
    fputs("<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta name=\"generator\" content=\"kiri-analyze " KIRI_VERSION "\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n<title>",
          out);
    markup_text(out, headline->title);
    fputs(" · Kiri profiler</title>\n<style>\n", out);
    write_style(out, DOCUMENT_PAGE);
    fputs("</style>\n</head>\n", out);
}

static void write_scriptless_summary(FILE *out, const struct headline *headline)
{
    fputs("<noscript>\n", out);
    vector_each (line, &headline->lines)
        write_paragraph(out, *line);
    vector_each (caution, &headline->cautions)
        write_paragraph(out, *caution);
    write_paragraph(out, "The rest of this report needs JavaScript: open the file in a browser.");
    fputs("</noscript>\n", out);
}

static void write_companion(FILE *out, struct report_request request, const struct profile *profile)
{
    if (strcmp(profile->metric.name, TRACE_RESIDENT) == 0)
        return;

    CLEANUP(headline_deinit) struct headline headline;
    CLEANUP(colouring_deinit) struct colouring colouring;

    request.profile = profile;
    headline_init(&headline, &request);
    colouring_init(&colouring, &request);
    write_script_data(out, DOCUMENT_PAGE, &request, &headline, &colouring, true);
}

static bool write_html(const struct report_request *request, FILE *out, struct error *error)
{
    CLEANUP(headline_deinit) struct headline headline;
    CLEANUP(colouring_deinit) struct colouring colouring;

    (void)error;
    headline_init(&headline, request);
    colouring_init(&colouring, request);
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n", out);
    write_head(out, &headline);
    fputs("<body>\n", out);
    write_scriptless_summary(out, &headline);
    write_script_data(out, DOCUMENT_PAGE, request, &headline, &colouring, false);
    vector_each (profile, &request->companions)
        write_companion(out, *request, profile);
    write_memory_data(out, request);
    fputs("<script>\n", out);
    write_script(out, DOCUMENT_PAGE);
    fputs("</script>\n</body>\n</html>\n", out);
    return true;
}

const struct report html_report = {
    .name = "html",
    .purpose = "one offline page: timeline, flame graph and functions",
    .traits = REPORT_SHORT_NAMES | REPORT_TIMELINE | REPORT_LINES | REPORT_CHARGES |
              REPORT_METRICS | REPORT_WAITS | REPORT_STALLS,
    .write = write_html,
};
