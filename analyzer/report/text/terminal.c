#include "analyzer/report/text/terminal.h"

#include <stdarg.h>
#include <sys/param.h>

#include "analyzer/report/text_width.h"

#define HANGING_INDENT "  "

void print_styled(const struct report_request *request, FILE *out, enum style style,
                  const char *text)
{
    static const char *const codes[] = {[STYLE_BOLD] = "1",
                                        [STYLE_FAINT] = "2",
                                        [STYLE_WARNING] = "33",
                                        [STYLE_WORSE] = "31",
                                        [STYLE_BETTER] = "34"};

    if (request->colour && style != STYLE_PLAIN)
        fprintf(out, "\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, out);
}

void print_prose(const struct report_request *request, FILE *out, enum style style,
                 const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    AUTO_FREE char *text = format_arguments(format, arguments);
    va_end(arguments);

    const char *indent = "";
    for (const char *rest = text; *rest; indent = HANGING_INDENT) {
        size_t width =
            report_width(request) ? MAX(report_width(request), NARROWEST_WIDTH) : SIZE_MAX;
        const char *end = text_within(rest, width - strlen(indent));
        const char *space = *end ? memrchr(rest, ' ', end - rest + 1) : NULL;

        if (space && space > rest + strspn(rest, " "))
            end = space;

        AUTO_FREE char *line = format_string("%s%.*s", indent, (int)(end - rest), rest);
        print_styled(request, out, style, line);
        fputc('\n', out);
        rest = end + strspn(end, " ");
    }
}

void print_summary(const struct report_request *request, FILE *out, const struct profile *profile,
                   const char *prefix)
{
    const struct summary *summary = &profile->summary;

    for (size_t i = 0; i < summary->lines.count; i++)
        print_prose(request, out, i ? STYLE_PLAIN : STYLE_BOLD, "%s%s", i ? "" : prefix,
                    summary->lines.items[i]);
    vector_each (warning, &summary->warnings)
        print_prose(request, out, STYLE_WARNING, "! %s", *warning);
    fputc('\n', out);
}

void print_omitted(const struct report_request *request, FILE *out, size_t count, const char *kind)
{
    if (count)
        print_prose(request, out, STYLE_FAINT, "%s more %s%s; --limit 0 shows all.",
                    format_count(count).text, kind, plural(count));
}

void print_lineless(const struct report_request *request, FILE *out, uint64_t amount)
{
    const struct profile *profile = request->profile;

    const char *reason = "Lines come from debug information: build with -g, or install the debug "
                         "symbols, before recording.";

    vector_each (function, &profile->functions) {
        if (function->kind == TRACE_BEAM)
            reason = "Erlang's VM knows the lines only of calls and of operations that can fail.";
        if (function->kind == TRACE_HASKELL && *function->file)
            reason = "GHC gives none to code that it generates, nor to libraries without -g.";
    }
    if (amount)
        print_prose(request, out, STYLE_FAINT, "%s of the %s %s no line. %s",
                    format_share(amount, profile_weight(profile)->amount).text,
                    profile->metric.noun, metric_is_plural(&profile->metric) ? "have" : "has",
                    reason);
}

struct quantity format_amount(const struct profile *profile, uint64_t amount)
{
    return amount ? profile_format_amount(profile, amount) : format_count(0);
}

struct quantity format_calls(struct call_count calls)
{
    return calls.known ? format_count(calls.count) : (struct quantity){ABSENT};
}
