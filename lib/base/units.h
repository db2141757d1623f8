/* Quantities as people type and read them. Units are accepted in either letter case. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

/* "500ms", "1.5s", "2m", "1h30m", "7d"; a bare number is seconds. */
bool parse_duration(const char *text, uint64_t *nanoseconds);

/* "4096", "256K", "1.5GB", "8MiB", all in powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* Decimal digits only, at most `limit`. */
bool parse_count(const char *text, uint64_t limit, uint64_t *count);

/* Returned by value, so that `format_size(n).text` can be an argument of printf. */
struct quantity {
    char text[32];
};

struct quantity format_count(uint64_t count);          /* 1,234,567 */
struct quantity format_size(uint64_t bytes);           /* 1.2 MiB */
struct quantity format_duration(uint64_t nanoseconds); /* 3.20 s */
