#include "lib/base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name;
    uint64_t value;
};

static const struct unit time_units[] = {
    {"", SECOND},
    {"ns", 1},
    {"us", MICROSECOND},
    {"ms", MILLISECOND},
    {"s", SECOND},
    {"sec", SECOND},
    {"m", 60 * SECOND},
    {"min", 60 * SECOND},
    {"h", 3600 * SECOND},
    {"d", 86400 * SECOND},
    {0},
};

static const struct unit size_units[] = {
    {"", 1},           {"b", 1},           {"k", KIB},
    {"kb", KIB},       {"kib", KIB},       {"m", MIB},
    {"mb", MIB},       {"mib", MIB},       {"g", MIB << 10},
    {"gb", MIB << 10}, {"gib", MIB << 10}, {"t", MIB << 20},
    {"tb", MIB << 20}, {"tib", MIB << 20}, {0},
};

/* Reads one number and its unit, and returns the rest of the text or NULL. */
static const char *parse_term(const char *text, const struct unit *units, double *value)
{
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);

    if (!digits || end != text + digits)
        return NULL;

    const char *name = end + strspn(end, " ");
    size_t length = 0;
    while (isalpha((unsigned char)name[length]))
        length++;
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncasecmp(units->name, name, length) == 0) {
            *value = number * (double)units->value;
            return length || !*name ? name + length : NULL;
        }
    }
    return NULL;
}

static bool round_to_integer(double value, uint64_t *integer)
{
    if (value >= 0x1p62)
        return false;
    *integer = (uint64_t)(2 * value + 1) / 2;
    return true;
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
    double sum = 0, term;

    do {
        text = parse_term(text, time_units, &term);
        if (!text)
            return false;
        sum += term;
    } while (*text);
    return round_to_integer(sum, nanoseconds);
}

bool parse_size(const char *text, uint64_t *bytes)
{
    double value;

    text = parse_term(text, size_units, &value);
    return text && !*text && round_to_integer(value, bytes);
}

bool parse_count(const char *text, uint64_t limit, uint64_t *count)
{
    char *end;

    errno = 0;
    *count = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno && *count <= limit;
}

struct quantity format_count(uint64_t count)
{
    struct quantity result = {0};
    char digits[24], *end = result.text;
    int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return result;
}

struct quantity format_size(uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct quantity result;
    double value = (double)bytes;
    int unit = 0;

    for (; value >= 1024; unit++)
        value /= 1024;
    snprintf(result.text, sizeof(result.text), "%.*f %s", unit > 0, value, names[unit]);
    return result;
}

struct quantity format_duration(uint64_t nanoseconds)
{
    static const struct unit units[] = {
        {"s", SECOND}, {"ms", MILLISECOND}, {"us", MICROSECOND}, {"ns", 1}};
    const struct unit *unit = units;
    struct quantity result;

    while (unit->value > 1 && nanoseconds < unit->value)
        unit++;

    double value = (double)nanoseconds / (double)unit->value;
    int decimals = unit->value == 1 || value >= 100 ? 0 : value >= 10 ? 1 : 2;
    snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, unit->name);
    return result;
}
