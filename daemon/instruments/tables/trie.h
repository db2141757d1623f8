/* One table's trie in the kernel, and the entry probes that feed it. */
#pragma once

#include "daemon/instruments/tables/probe_site.h"

struct trie;
struct bpf_link;

/* Allocates all the memory that the table will ever have. NULL with errno. */
struct trie *trie_open(void);

/* Remove its probes first. */
void trie_close(struct trie *trie);

/*
 * Probes the site in the address space of thread `tid`, for as long as that thread lives, whether
 * the file is mapped now or later. Probes with one `serial` share their keys. NULL with errno.
 */
struct bpf_link *trie_probe(struct trie *trie, const struct probe_site *site, pid_t tid,
                            uint32_t serial, bool awaits_exec);

/* Whether a main thread that held a probe has ended while others ran on. */
bool trie_leader_left_early(const struct trie *trie);

/* Takes the kernel a tenth of a second or so, which the second spends on a thread of its own. */
void trie_remove_probe(struct bpf_link *probe);
void trie_remove_probe_soon(struct bpf_link *probe);

/* Whether the kernel can probe the first instruction. At a later mmap it would fail silently. */
bool trie_can_probe(struct trie *trie, const struct probe_site *site);

/* False with errno. */
bool trie_read(const struct trie *trie, struct table_counts *sum);
