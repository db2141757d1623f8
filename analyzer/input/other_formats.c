#include "analyzer/input/other_formats.h"

#include <stdint.h>

#include "analyzer/input/text_lines.h"

#define FOLD_WITH(tool) "convert it to folded stacks with " tool
#define RECORD_NODE "for Node.js, record with kiri-sampled -- node --perf-basic-prof instead"
#define RECORD_AGAIN "it has no whole stacks to convert, so record with kiri-sampled instead"
#define GIVE_ITS_INPUT "give the trace or the folded stacks that it was made from"
#define NO_CONVERTER "no converter is known, but speedscope opens it"
#define UNPACK "unpack it first; only gzip is undone, and only around other tools' files"

struct other_format {
    const char *begins; /* after any blank space */
    const char *holds;  /* anywhere near the start */
    const char *name, *remedy;
};

/* The first that fits is taken. */
static const struct other_format formats[] = {
    {"PERFILE2", "", "perf's own perf.data", "convert it: perf script -i FILE | kiri-analyze -"},
    {"#", "# Overhead ", "the output of perf report", "give that of perf script instead"},
    {"FLR", "\2", "a Java Flight Recorder file",
     FOLD_WITH("async-profiler's jfrconv -o collapsed")},
    {"gmon\1", "", "gprof's gmon.out", RECORD_AGAIN},
    {"hdrbhetb", "", "a GHC event log",
     "record with kiri-sampled, or give a report of +RTS -P to "
     "inferno-collapse-ghcprof"},
    {"\177ELF", "", "a program or library", "record it first: kiri-sampled -- PROGRAM"},
    {"PK\3\4", "", "a zip archive", UNPACK},
    {"\3757zXZ", "", "compressed with xz", UNPACK},
    {"BZh", "1AY&SY", "compressed with bzip2", UNPACK},
    {"(\265/\375", "", "compressed with both zstd, as a trace is, and gzip", UNPACK},

    {"{", "speedscope.app/file-format", "a speedscope file",
     "have its profiler write folded stacks or pprof instead, as py-spy record -f raw does"},
    {"{", "\"has_callers\":", "the JSON report of kiri-analyze", GIVE_ITS_INPUT},
    {"{", "\"traceEvents\"", "a Chrome trace", FOLD_WITH("stackcollapse-chrome-tracing.py")},
    {"{", "\"dataOrigin\"", "a Chrome trace", FOLD_WITH("stackcollapse-chrome-tracing.py")},
    {"[", "\"ph\":", "a Chrome trace", FOLD_WITH("stackcollapse-chrome-tracing.py")},
    {"{", "\"selfSize\":", "a V8 heap profile", "write it as pprof, with npm's pprof package"},
    {"{", "\"functionName\":", "a V8 .cpuprofile", RECORD_NODE},
    {"{", "\"gc_samples\":", "a stackprof file", FOLD_WITH("stackprof --stackcollapse")},
    {"{", "\"rts_arguments\":", "a GHC profile in JSON",
     "run with +RTS -P, and " FOLD_WITH("inferno-collapse-ghcprof")},
    {"{", "\"instrumentTypes\":", "a Safari timeline", NO_CONVERTER},
    {"{", "\"libs\":", "a Firefox profile",
     "open it at profiler.firefox.com; for a Linux program, record with kiri-sampled instead"},
    {"{", "\":", "JSON", "have its profiler write folded stacks or pprof instead"},

    {"<", "<trace-query-result", "an export of xctrace", FOLD_WITH("inferno-collapse-xctrace")},
    {"<", "<svg", "a picture or a page", GIVE_ITS_INPUT},
    {"<", "<html", "a picture or a page", GIVE_ITS_INPUT},

    {"# callgrind format", "", "a callgrind file", RECORD_AGAIN},
    {"", "\nevents: ", "a callgrind file", RECORD_AGAIN},
    {"", "\ntime_unit: ", "a massif file", "read it with ms_print, or record with kiri-sampled"},
    {"", " FUNCTION:NAME", "the output of DTrace", FOLD_WITH("inferno-collapse-dtrace")},
    {"Attaching ", " probe", "the output of bpftrace", FOLD_WITH("stackcollapse-bpftrace.pl")},
    {"", "Time and Allocation Profiling Report", "a GHC profile",
     FOLD_WITH("inferno-collapse-ghcprof")},
    {"Analysis of sampling ", "", "the output of macOS's sample",
     FOLD_WITH("inferno-collapse-sample")},
    {"", "\tSymbol Name", "a deep copy from Instruments",
     FOLD_WITH("stackcollapse-instruments.pl")},
    {"Level,Function Name,", "", "a call tree from Visual Studio",
     FOLD_WITH("inferno-collapse-vsprof")},
    {"", "Function Stack,CPU Time", "a report of VTune", FOLD_WITH("inferno-collapse-vtune")},
    {"@ ", " samples]", "a call graph of pmcstat", FOLD_WITH("stackcollapse-pmc.pl")},
    {"", "Full thread dump ", "a Java thread dump", FOLD_WITH("stackcollapse-jstack.pl")},
    {"", " log opened (PC)", "a Papyrus log", NO_CONVERTER},
    {"v8-version,", "", "a log of V8's --prof", RECORD_NODE},
    {"heap profile: ", "", "pprof's older text", "convert it with pprof -proto PROGRAM FILE"},
    {"goroutine profile: total ", "", "pprof's older text", "fetch it without debug=1"},
};

static bool fits(const struct other_format *format, const char *start, size_t size)
{
    const char *first = start + (starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

    return starts_with(first + strspn(first, BLANKS "\r\n"), format->begins) &&
           memmem(start, size, format->holds, strlen(format->holds));
}

void explain_other_format(const char *start, size_t size, struct error *error)
{
    static const uint64_t gperftools_header[] = {0, 3, 0};
    const struct other_format *format = formats, *end = formats + COUNT_OF(formats);

    while (format < end && !fits(format, start, size))
        format++;
    if (size >= sizeof(gperftools_header) &&
        memcmp(start, gperftools_header, sizeof(gperftools_header)) == 0)
        error_set(error, "it is a gperftools profile; convert it with pprof -proto PROGRAM FILE");
    else if (format < end)
        error_set(error, "it is %s; %s", format->name, format->remedy);
}
