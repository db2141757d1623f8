#include "daemon/instruments/tables/table.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "lib/base/pattern.h"
#include "lib/base/units.h"

enum {
    KERNEL_ENOTSUPP = 524, /* has no name or text outside the kernel */
    MAX_SITES = 64,
};

struct probe {
    pid_t pid, tid;
    uint32_t site, serial;
    struct bpf_link *link; /* NULL if the process was gone */
};

struct file_identity {
    uint64_t device, inode, size, seconds, nanoseconds;
};

bool table_init(struct table *table, const char *text, const struct instrument_options *options,
                struct recorder *recorder, struct error *error)
{
    *table = (struct table){.options = options, .recorder = recorder};
    return table_request_parse(&table->request, text, error);
}

void table_deinit(struct table *table)
{
    table_remove_probes(table);
    vector_deinit(&table->probes);
    vector_each (site, &table->sites)
        probe_site_deinit(site);
    vector_deinit(&table->sites);
    vector_deinit(&table->site_numbers);
    intern_deinit(&table->searched);
    trie_close(table->trie);
    free(table->name);
    table_request_deinit(&table->request);
}

static bool fail_in_kernel(const struct table *table, const char *operation, struct error *error)
{
    const char *text = table->request.text;

    if (errno == KERNEL_ENOTSUPP || errno == EOPNOTSUPP)
        return fail(error, "--table %s: the kernel cannot probe the first instruction of %s", text,
                    table->request.function);
    return fail(error, "--table %s: cannot %s: %m%s", text, operation,
                errno == EPERM || errno == EACCES ? "; it needs sudo, or CAP_SYS_ADMIN" : "");
}

bool table_load(struct table *table, struct error *error)
{
    if (!table->trie)
        table->trie = trie_open();
    return table->trie || fail_in_kernel(table, "load its BPF program", error);
}

/* Both would rewrite the function's first byte. */
static bool is_counted_too(const struct instrument_options *options, const struct probe_site *site,
                           bool is_program)
{
    vector_each (glob, &options->call_globs) {
        if (pattern_matches_function(*glob, site->name, site->module, site->object->file.path))
            return true;
    }
    return options->calls && !options->call_globs.count && is_program;
}

static void warn_of_limits(const struct table *table, const struct probe_site *site)
{
    const struct table_request *request = &table->request;

    if (!site->signature.described && !request->types[0].width)
        recorder_warn(table->recorder,
                      "table %s: no debug information gives the arguments' types, so each is taken "
                      "as a 64-bit integer, and junk beside a narrower one can make an old call "
                      "look new; give the types, as in --table %s/i32,ptr",
                      table->name, request->function);
    if (site->signature.inlined)
        recorder_warn(
            table->recorder,
            "table %s: the function is also inlined into callers, whose calls are not seen",
            table->name);
}

static bool check_site(struct table *table, const struct probe_site *site,
                       struct candidate candidate, struct error *error)
{
    const struct table_request *request = &table->request;

    if (table->sites.count == MAX_SITES)
        return fail(error, "--table %s: only the first %d files with the function are probed",
                    request->text, MAX_SITES);
    if (is_counted_too(table->options, site, candidate.is_program))
        return fail(error,
                    "--table %s: --calls covers %s too, and a function cannot be both counted and "
                    "probed; its lookups are its calls, so leave it out with --calls=GLOB",
                    request->text, site->name);
    /* A late probe is on a file that is mapped already, and is in a hurry. */
    return candidate.timing == PROBE_LATE || trie_can_probe(table->trie, site) ||
           fail_in_kernel(table, "set a probe", error);
}

/* Sets `*number` if the object has the table's function. */
static bool search_object(struct table *table, struct candidate candidate, uint32_t *number,
                          struct error *error)
{
    struct probe_site site;
    enum site_search found = probe_site_find(&site, candidate.object, &table->request, error);

    if (found != SITE_FOUND)
        return found == SITE_ABSENT || table->name;

    AUTO_FREE char *name =
        format_string("%s:%s/%u", site.module, site.name, table->request.step_count);
    bool is_namesake = table->name && strcmp(table->name, name) != 0;
    if (is_namesake || !check_site(table, &site, candidate, error)) {
        probe_site_deinit(&site);
        return is_namesake;
    }
    if (!table->name)
        table->name = copy_string(name);
    warn_of_limits(table, &site);
    vector_push(&table->sites, site);
    *number = table->sites.count;
    return true;
}

static bool is_requested_file(const struct table *table, const struct object *object,
                              const struct stat *status)
{
    const char *path = table->request.place;
    struct stat wanted;

    return !table_request_has_path(&table->request) || strcmp(path, object->file.path) == 0 ||
           (stat(path, &wanted) == 0 && wanted.st_dev == status->st_dev &&
            wanted.st_ino == status->st_ino);
}

/* Each file is searched once. */
static bool find_site(struct table *table, struct candidate candidate, uint32_t *number,
                      struct error *error)
{
    const struct object *object = candidate.object;
    struct stat status;
    bool added;

    *number = 0;
    /* The vDSO has no path, and the kernel does not map it from a file. */
    if (object->file.path[0] != '/' || fstat(object->file.fd, &status) != 0 ||
        !is_requested_file(table, object, &status))
        return true;

    struct file_identity identity = {status.st_dev, status.st_ino, status.st_size,
                                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    uint32_t id = intern(&table->searched, &identity, sizeof(identity), &added);
    bool succeeded = true;

    if (added) {
        succeeded = search_object(table, candidate, number, error);
        vector_push(&table->site_numbers, *number);
    }
    *number = table->site_numbers.items[id];
    return succeeded;
}

static bool has_address_space(pid_t pid, pid_t tid)
{
    char path[64], target;

    snprintf(path, sizeof(path), "/proc/%d/task/%d/exe", pid, tid);
    return readlink(path, &target, 1) > 0;
}

/* Through the oldest thread that lives. Fails with ESRCH if none does. */
static bool set_probe(struct table *table, struct probe *probe, bool awaits_exec)
{
    pid_list tids = {0};
    int cause = ESRCH;

    probe->link = NULL;
    process_list_threads(probe->pid, &tids);
    for (size_t i = 0; i < tids.count && !probe->link && cause == ESRCH; i++) {
        probe->tid = tids.items[i];
        if (!awaits_exec && !has_address_space(probe->pid, probe->tid))
            continue;
        probe->link = trie_probe(table->trie, &table->sites.items[probe->site], probe->tid,
                                 probe->serial, awaits_exec);
        cause = errno;
    }
    vector_deinit(&tids);
    errno = cause;
    return probe->link != NULL;
}

/* A probe belongs to an address space, which a child shares between vfork and exec. */
static bool covers(const struct probe *probe, pid_t pid)
{
    return probe->pid == pid ||
           (probe->link && syscall(SYS_kcmp, probe->tid, pid, KCMP_VM, 0, 0) == 0);
}

bool table_probe(struct table *table, struct candidate candidate, struct error *error)
{
    uint32_t number;

    if (!find_site(table, candidate, &number, error))
        return false;
    if (!number)
        return true;
    vector_each (probe, &table->probes) {
        if (probe->site == number - 1 && covers(probe, candidate.pid))
            return true;
    }

    /* The kernel would either set no probe, or resume the call in the middle of the patch. */
    if (candidate.space &&
        probe_site_is_patched(&table->sites.items[number - 1], candidate.pid, candidate.space))
        return fail(error,
                    "--table %s: the function's first bytes are patched in pid %d; end the --calls "
                    "that is counting it, or clear up after a killed one with --calls -d 1s",
                    table->request.text, candidate.pid);

    struct probe probe = {.pid = candidate.pid, .site = number - 1, .serial = ++table->last_serial};
    if (!set_probe(table, &probe, candidate.timing == PROBE_BEFORE_EXEC) && errno != ESRCH)
        return fail_in_kernel(table, "set a probe", error);
    vector_push(&table->probes, probe);
    if (candidate.timing == PROBE_LATE)
        recorder_warn(table->recorder,
                      "table %s: a child process or a library loaded later is probed only once the "
                      "daemon has seen it, so any calls in its first moments are missing",
                      table->name);
    return true;
}

void table_notice_thread_exit(struct table *table, pid_t pid, pid_t tid)
{
    vector_each (probe, &table->probes) {
        struct bpf_link *old = probe->link;

        if (probe->pid != pid || probe->tid != tid || !old)
            continue;
        set_probe(table, probe, false);
        if (tid == pid ? trie_leader_left_early(table->trie) : probe->link != NULL)
            recorder_warn(table->recorder,
                          "table %s: the main thread ended before the others, and calls in the "
                          "moments until the probe was set again are missing",
                          table->name);
        trie_remove_probe_soon(old);
    }
}

void table_remove_probes(struct table *table)
{
    vector_each (probe, &table->probes)
        trie_remove_probe(probe->link);
    table->probes.count = 0;
}

void table_notice_process_end(struct table *table, pid_t pid)
{
    for (size_t i = table->probes.count; i-- > 0;) {
        if (table->probes.items[i].pid != pid)
            continue;
        trie_remove_probe_soon(table->probes.items[i].link);
        vector_remove(&table->probes, i, 1);
    }
}

bool table_record(const struct table *table, struct table_statistics *statistics, uint64_t now,
                  struct error *error)
{
    struct trace_table_step steps[MAX_TABLE_STEPS];
    struct table_counts counts;

    if (!table->name)
        return true;
    if (!trie_read(table->trie, &counts))
        return fail_in_kernel(table, "read its counts", error);

    for (unsigned i = 0; i < table->request.step_count; i++) {
        const struct parameter *parameter = &table->sites.items[0].signature.parameters[i];

        steps[i] = (struct trace_table_step){
            .name = parameter->name,
            .by_address = parameter->type.is_pointer,
            .statistics = {.lookups = counts.old[i] + counts.new[i] + counts.unplaced,
                           .insertions = counts.new[i]},
        };
    }
    if (counts.unplaced)
        recorder_warn(table->recorder,
                      "table %s is full at %s entries: later calls with other arguments are "
                      "counted as neither old nor new",
                      table->name, format_count(TABLE_CAPACITY).text);
    table_statistics_record(statistics,
                            &(struct trace_table){.time = now,
                                                  .name = table->name,
                                                  .capacity = TABLE_CAPACITY,
                                                  .unplaced = counts.unplaced,
                                                  .step_count = table->request.step_count,
                                                  .steps = steps});
    return true;
}
