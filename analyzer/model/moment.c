#include "analyzer/model/moment.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

static const uint64_t DAY = 86400 * SECOND;

/* A time of day this long before a recording still means that day, not the next. */
static const uint64_t EARLY_ALLOWANCE = 3600 * SECOND;

/* Reads HH:MM[:SS[.fraction]], and returns the rest of the text or NULL. */
static const char *parse_time_of_day(const char *text, struct tm *fields, uint64_t *fraction)
{
    text = strptime(text, "%H:%M", fields);
    if (!text || *text != ':')
        return text;
    text = strptime(text, ":%S", fields);
    if (text && *text == '.' && isdigit((unsigned char)text[1])) {
        uint64_t digit = SECOND;

        while (isdigit((unsigned char)*++text))
            *fraction += (*text - '0') * (digit /= 10);
    }
    return text;
}

/* What follows the day: an optional time, then an optional zone. */
static bool parse_date(const char *rest, struct tm *fields, uint64_t *since_epoch)
{
    uint64_t fraction = 0;
    time_t seconds;
    int day = fields->tm_mday;

    if (*rest)
        rest = strchr("Tt ", *rest) ? parse_time_of_day(rest + 1, fields, &fraction) : NULL;
    if (!rest)
        return false;
    if (!*rest) {
        fields->tm_isdst = -1;
        seconds = mktime(fields);
    } else {
        rest += strspn(rest, " ");
        if (strcasecmp(rest, "z") != 0 && strcasecmp(rest, "utc") != 0) {
            rest = strptime(rest, "%z", fields);
            if (!rest || *rest)
                return false;
        }

        long offset = fields->tm_gmtoff;
        seconds = timegm(fields) - offset;
    }
    *since_epoch = seconds * SECOND + fraction;
    return fields->tm_mday == day && seconds >= 0 && seconds < (time_t)(INT64_MAX / SECOND);
}

bool moment_parse(const char *text, struct moment *moment)
{
    struct tm fields = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &fields);
    uint64_t fraction = 0;

    if (rest) {
        moment->kind = MOMENT_DATE;
        return parse_date(rest, &fields, &moment->nanoseconds);
    }
    if (strchr(text, ':')) {
        rest = parse_time_of_day(text, &fields, &fraction);
        moment->kind = MOMENT_TIME_OF_DAY;
        moment->nanoseconds =
            ((fields.tm_hour * 60 + fields.tm_min) * 60 + fields.tm_sec) * SECOND + fraction;
        return rest && !*rest;
    }
    moment->kind = *text == '@' ? MOMENT_DATE : MOMENT_OFFSET;
    return parse_duration(text + (*text == '@'), &moment->nanoseconds);
}

static uint64_t next_time_of_day(uint64_t since_midnight, uint64_t after)
{
    time_t today = (time_t)(after / SECOND);
    int seconds = (int)(since_midnight / SECOND);
    uint64_t found = 0;

    for (int days = 0; days < 2 && found <= after; days++) {
        struct tm fields;

        localtime_r(&today, &fields);
        fields.tm_mday += days;
        fields.tm_hour = seconds / 3600;
        fields.tm_min = seconds / 60 % 60;
        fields.tm_sec = seconds % 60;
        fields.tm_isdst = -1;
        found = mktime(&fields) * SECOND + since_midnight % SECOND;
    }
    return found;
}

static uint64_t resolve(struct moment moment, uint64_t start)
{
    if (moment.kind == MOMENT_TIME_OF_DAY)
        return next_time_of_day(moment.nanoseconds, start - MIN(start, EARLY_ALLOWANCE));
    return moment.nanoseconds + (moment.kind == MOMENT_OFFSET ? start : 0);
}

bool moments_resolve(struct moment from, struct moment to, struct span starts, struct span *window,
                     struct error *error)
{
    bool from_by_clock = from.kind == MOMENT_TIME_OF_DAY,
         to_by_clock = to.kind == MOMENT_TIME_OF_DAY;

    if ((from_by_clock || to_by_clock) && starts.to - starts.from > DAY - EARLY_ALLOWANCE)
        return fail(error,
                    "cannot tell which day is meant, as the traces run from %s to %s; give "
                    "--from and --to a date",
                    format_clock(starts.from).text, format_clock(starts.to).text);
    *window = (struct span){resolve(from, starts.from), UINT64_MAX};
    if (to.kind)
        window->to =
            resolve(to, to_by_clock && from.kind == MOMENT_DATE ? window->from : starts.from);

    /* 08:00 to 10:00 is one morning, even if the recording began at 09:30. */
    if (from_by_clock && to_by_clock && from.nanoseconds < to.nanoseconds)
        window->from = next_time_of_day(from.nanoseconds, window->to - MIN(window->to, DAY));
    return window->from < window->to ||
           fail(error, "cannot select from %s to %s: --from must come before --to",
                format_clock(from.kind ? window->from : starts.from).text,
                format_clock(window->to).text);
}

struct quantity format_clock(uint64_t since_epoch)
{
    time_t seconds = (time_t)(since_epoch / SECOND);
    struct quantity result;
    struct tm fields;

    strftime(result.text, sizeof(result.text), "%F %T", localtime_r(&seconds, &fields));
    return result;
}
