/* The command line of kiri-sampled: the options of each part of the daemon. */
#pragma once

#include "daemon/instruments/instrument.h"
#include "daemon/output/output.h"
#include "daemon/source/source.h"
#include "daemon/target/scope.h"

#define DEFAULT_TRACE "kiri.trace"

struct options {
    struct target_options target;
    struct source_options source;
    struct instrument_options instruments;
    struct output_options output;
    bool has_fixed_period; /* of --alloc */
    uint64_t duration;     /* nanoseconds; 0: until the target ends */
};

/* Ends the program after --help, --version or misuse. The options must not be moved afterwards. */
void options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);
