#include "daemon/inject/patch/code_alias.h"

#include <signal.h>
#include <sys/mman.h>

#include "daemon/inject/patch/memory_files.h"

/* Some caches of instructions can be cleaned only through an address with the same low bits. */
#define ALIAS_PLACE (UINT64_C(1) << 36)
#define CACHE_WAY_LIMIT (UINT64_C(1) << 20)

static void cover_hole(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    if (fault->si_code > 0 &&
        mmap((void *)((uintptr_t)fault->si_addr & -page_size()), page_size(),
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        abort();
}

void code_aliases_prepare(void)
{
    sigset_t only;

    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = cover_hole, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    sigemptyset(&only);
    sigaddset(&only, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
}

void code_alias_close(struct code_alias *alias)
{
    if (alias->bytes)
        munmap(alias->bytes, alias->size);
    *alias = (struct code_alias){0};
}

static const struct mapped_file *writable_twin(const struct process_memory *memory,
                                               const struct mapped_file *code)
{
    if (!code || strcmp(code->access + 2, "xs") != 0)
        return NULL;
    vector_each (region, &memory->maps.mappings) {
        if (region->inode == code->inode && region->device == code->device &&
            region->offset == code->offset && region->size == code->size &&
            region->access[1] == 'w' && region->access[3] == 's')
            return region;
    }
    return NULL;
}

bool code_alias_reach(struct code_alias *alias, const struct process_memory *memory,
                      uint64_t address)
{
    if (address - alias->start < alias->size)
        return true;
    code_alias_close(alias);

    const struct mapped_file *code = process_memory_region_at(memory, address);
    const struct mapped_file *twin = writable_twin(memory, code);
    if (!twin)
        return false;

    AUTO_CLOSE int link = open_mapping(memory->pid, twin->start, twin->size);
    AUTO_CLOSE int fd = reopen_shared_memory(link, false);
    void *bytes = mmap((void *)(ALIAS_PLACE + code->start % CACHE_WAY_LIMIT), twin->size,
                       PROT_READ | PROT_WRITE, MAP_SHARED, fd, twin->offset);
    if (bytes != MAP_FAILED)
        *alias = (struct code_alias){code->start, code->size, bytes};
    return alias->bytes;
}

bool code_alias_edit(struct code_alias *alias, const struct code_edit *edit)
{
    size_t within = edit->address % sizeof(uint64_t);

    if (within + edit->size > sizeof(uint64_t) || edit->size > MAX_EDIT_SIZE)
        return false;

    uint64_t *word = (uint64_t *)(alias->bytes + (edit->address - within - alias->start));
    uint64_t before = __atomic_load_n(word, __ATOMIC_SEQ_CST), after = before;

    memcpy((char *)&before + within, edit->original, edit->size);
    memcpy((char *)&after + within, edit->patched, edit->size);

    bool is_edited = __atomic_compare_exchange_n(word, &before, after, false, __ATOMIC_SEQ_CST,
                                                 __ATOMIC_SEQ_CST);
    __builtin___clear_cache((char *)word, (char *)(word + 1));
    return is_edited;
}
