#include "tokenizer/dictionary/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/memory.h"

bool mapped_file_init(struct mapped_file *file, const char *path, struct error *error)
{
    /* Without O_NONBLOCK a FIFO would hang here instead of being refused. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    *file = (struct mapped_file){0};
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail(error, "cannot open %s: %m", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "cannot open %s: it is not a regular file", path);
    if (!status.st_size)
        return true;

    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return fail(error, "cannot map %s: %m", path);
    /* Lookups land all over the file, and with small pages most would miss the TLB. */
    madvise(bytes, status.st_size, MADV_HUGEPAGE);
    *file = (struct mapped_file){bytes, status.st_size};
    return true;
}

void mapped_file_deinit(struct mapped_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (struct mapped_file){0};
}
