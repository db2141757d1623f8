#include "objects/elf/lazy_section.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <zlib.h>

#include "lib/base/memory.h"

enum {
    SMALLEST_PIECE = 256 << 10,
    MOST_PIECES = 128, /* each costs 40 KiB of zlib's state */
    INPUT_BLOCK = 32 << 10,
};

struct piece {
    z_stream start; /* the inflater as it stands at the piece's first byte */
    bool is_present;
    unsigned rests; /* since it was last read; it is protected unless this is 0 */
};

struct lazy_section {
    struct lazy_section *next;
    const struct elf_file *file;
    struct section_storage storage;
    uint8_t *bytes;
    size_t piece_size, piece_count;
    size_t reached; /* pieces whose start is known */
    struct piece pieces[MOST_PIECES];
    uint8_t input[INPUT_BLOCK];
};

/* A signal handler can be given nothing. */
static struct lazy_section *open_sections;
static struct sigaction usual_action;

static uint8_t *bytes_of(const struct lazy_section *lazy, size_t piece)
{
    return lazy->bytes + piece * lazy->piece_size;
}

/* Its start is known. It also finds that of the next. */
static void inflate_piece(struct lazy_section *lazy, size_t piece, uint8_t *to)
{
    z_stream stream;

    if (inflateCopy(&stream, &lazy->pieces[piece].start) != Z_OK)
        abort();
    stream.next_out = to;
    stream.avail_out = lazy->piece_size;
    do {
        stream.next_in = lazy->input;
        stream.avail_in = MIN(INPUT_BLOCK, lazy->storage.stored_size - stream.total_in);
    } while (elf_file_read(lazy->file, lazy->storage.offset + stream.total_in, lazy->input,
                           stream.avail_in) &&
             inflate(&stream, Z_NO_FLUSH) == Z_OK && stream.avail_out);
    memset(stream.next_out, 0, stream.avail_out);
    if (piece + 1 == lazy->reached && lazy->reached < lazy->piece_count &&
        inflateCopy(&lazy->pieces[lazy->reached++].start, &stream) != Z_OK)
        abort();
    inflateEnd(&stream);
}

static bool make_readable(struct lazy_section *lazy, size_t index)
{
    struct piece *piece = &lazy->pieces[index];
    uint8_t *bytes = bytes_of(lazy, index);

    if (mprotect(bytes, lazy->piece_size, PROT_READ | PROT_WRITE) != 0)
        return false;
    while (lazy->reached <= index)
        inflate_piece(lazy, lazy->reached - 1, bytes);
    if (!piece->is_present)
        inflate_piece(lazy, index, bytes);
    piece->is_present = true;
    piece->rests = 0;
    return true;
}

static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)context;
    if (fault->si_code <= SI_USER)
        __builtin_trap();
    for (struct lazy_section *lazy = open_sections; lazy; lazy = lazy->next) {
        size_t piece = ((uintptr_t)fault->si_addr - (uintptr_t)lazy->bytes) / lazy->piece_size;

        if (piece < lazy->piece_count && make_readable(lazy, piece))
            return;
    }
    sigaction(number, &usual_action, NULL); /* a true fault, which now comes again */
}

static void watch(struct lazy_section *lazy)
{
    sigset_t faults;

    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    if (!open_sections) {
        sigaction(
            SIGSEGV,
            &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK},
            &usual_action);
        sigprocmask(SIG_UNBLOCK, &faults, NULL);
    }
    lazy->next = open_sections;
    open_sections = lazy;
}

struct lazy_section *lazy_section_open(const struct elf_file *file,
                                       const struct elf_section *section, struct cursor *bytes)
{
    struct section_storage storage;

    if (!elf_section_storage(file, section, &storage) || storage.method != ELFCOMPRESS_ZLIB ||
        storage.size < 2 * SMALLEST_PIECE || storage.size > UINT32_MAX)
        return NULL;

    /* There is a NUL after the end, as after a section that is read whole. */
    size_t piece_size = roundup(storage.size / MOST_PIECES + 1, SMALLEST_PIECE);
    size_t piece_count = storage.size / piece_size + 1;
    uint8_t *memory = mmap(NULL, piece_count * piece_size, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;

    struct lazy_section *lazy = allocate(1, sizeof(*lazy));
    *lazy = (struct lazy_section){.file = file,
                                  .storage = storage,
                                  .bytes = memory,
                                  .piece_size = piece_size,
                                  .piece_count = piece_count,
                                  .reached = 1};
    if (inflateInit(&lazy->pieces[0].start) != Z_OK)
        abort();
    watch(lazy);
    *bytes = cursor_over(memory, storage.size);
    return lazy;
}

void lazy_section_close(struct lazy_section *lazy)
{
    struct lazy_section **link = &open_sections;

    while (*link != lazy)
        link = &(*link)->next;
    *link = lazy->next;
    if (!open_sections)
        sigaction(SIGSEGV, &usual_action, NULL);
    for (size_t i = 0; i < lazy->reached; i++)
        inflateEnd(&lazy->pieces[i].start);
    munmap(lazy->bytes, lazy->piece_count * lazy->piece_size);
    free(lazy);
}

void lazy_section_rest(struct lazy_section *lazy)
{
    for (size_t i = 0; i < lazy->piece_count; i++) {
        struct piece *piece = &lazy->pieces[i];

        if (piece->is_present && ++piece->rests == 1)
            mprotect(bytes_of(lazy, i), lazy->piece_size, PROT_NONE);
        if (piece->is_present && piece->rests == RESTS_TO_RELEASE)
            piece->is_present = madvise(bytes_of(lazy, i), lazy->piece_size, MADV_DONTNEED) != 0;
    }
}
