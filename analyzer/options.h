/* The command line of kiri-analyze. */
#pragma once

#include "analyzer/model/selection.h"
#include "analyzer/report/report.h"

struct options {
    enum {
        ACTION_REPORT,
        ACTION_LIVE,
        ACTION_HELP,
        ACTION_VERSION,
    } action;
    const struct report *report;
    const char *output; /* NULL for standard output */
    string_list inputs, bases;
    struct selection selection; /* complete, with what the report needs */
    bool gates;
    double fail_over; /* percent */
    size_t limit;     /* as in struct report_request */
};

/* Fails on misuse. Needs options_deinit either way. */
bool options_parse(struct options *options, int argc, char **argv, struct error *error);
void options_deinit(struct options *options);

/* Fails if the report, as it was asked for, cannot show a comparison. */
bool options_allow_comparison(const struct options *options, struct error *error);

void print_usage(FILE *out);
