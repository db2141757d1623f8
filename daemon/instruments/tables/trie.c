#include "daemon/instruments/tables/trie.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "tables.skel.h"

struct trie {
    struct tables_bpf *bpf;
};

struct trie *trie_open(void)
{
    struct tables_bpf *bpf = tables_bpf__open_and_load();

    if (!bpf || tables_bpf__attach(bpf) != 0) {
        int cause = errno;

        tables_bpf__destroy(bpf);
        errno = cause;
        return NULL;
    }

    struct trie *trie = allocate(1, sizeof(*trie));
    trie->bpf = bpf;
    return trie;
}

void trie_close(struct trie *trie)
{
    if (trie)
        tables_bpf__destroy(trie->bpf);
    free(trie);
}

static struct bpf_link *attach(struct trie *trie, const struct probe_site *site, pid_t tid,
                               union probe_plan plan)
{
    struct bpf_uprobe_opts options = {.sz = sizeof(options), .bpf_cookie = plan.cookie};
    char path[40];

    /* The very file, though it be deleted or in another mount namespace. */
    snprintf(path, sizeof(path), "/proc/self/fd/%d", site->object->file.fd);
    return bpf_program__attach_uprobe_opts(trie->bpf->progs.on_call, tid, path, site->offset,
                                           &options);
}

static void watch_if_leader(struct trie *trie, pid_t tid)
{
    AUTO_CLOSE int pidfd = syscall(SYS_pidfd_open, tid, 0);
    uint32_t unused = 0;

    if (pidfd >= 0)
        bpf_map__update_elem(trie->bpf->maps.leaders, &pidfd, sizeof(pidfd), &unused,
                             sizeof(unused), BPF_ANY);
}

struct bpf_link *trie_probe(struct trie *trie, const struct probe_site *site, pid_t tid,
                            uint32_t serial, bool awaits_exec)
{
    union probe_plan plan = {.serial = serial,
                             .first_register = site->signature.first_register,
                             .awaits_exec = awaits_exec};

    for (unsigned step = 0; step < MAX_TABLE_STEPS; step++)
        plan.widths |= site->signature.parameters[step].type.width << 4 * step;
    watch_if_leader(trie, tid);
    return attach(trie, site, tid, plan);
}

bool trie_leader_left_early(const struct trie *trie)
{
    return trie->bpf->bss->leader_left_early;
}

void trie_remove_probe(struct bpf_link *probe)
{
    bpf_link__destroy(probe);
}

static void *remove_probe(void *probe)
{
    trie_remove_probe(probe);
    return NULL;
}

void trie_remove_probe_soon(struct bpf_link *probe)
{
    pthread_t thread;

    if (probe && pthread_create(&thread, NULL, remove_probe, probe) == 0)
        pthread_detach(thread);
    else
        trie_remove_probe(probe);
}

/* Tries it in the daemon itself, on a mapping that nothing reads or runs. */
bool trie_can_probe(struct trie *trie, const struct probe_site *site)
{
    size_t page_size = getpagesize();
    void *page = mmap(NULL, page_size, PROT_READ, MAP_PRIVATE, site->object->file.fd,
                      site->offset / page_size * page_size);

    if (page == MAP_FAILED)
        return false;

    struct bpf_link *probe = attach(trie, site, getpid(), (union probe_plan){0});
    int cause = errno;

    trie_remove_probe(probe);
    munmap(page, page_size);
    errno = cause;
    return probe != NULL;
}

bool trie_read(const struct trie *trie, struct table_counts *sum)
{
    int cpus = libbpf_num_possible_cpus();
    AUTO_FREE struct table_counts *counts = allocate(cpus, sizeof(*counts));
    uint32_t first = 0;

    if (bpf_map__lookup_elem(trie->bpf->maps.counts, &first, sizeof(first), counts,
                             cpus * sizeof(*counts), 0) != 0)
        return false;
    *sum = (struct table_counts){0};
    for (int cpu = 0; cpu < cpus; cpu++) {
        for (unsigned step = 0; step < MAX_TABLE_STEPS; step++) {
            sum->old[step] += counts[cpu].old[step];
            sum->new[step] += counts[cpu].new[step];
        }
        sum->unplaced += counts[cpu].unplaced;
    }
    return true;
}
