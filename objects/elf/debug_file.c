#include "objects/elf/debug_file.h"

#include <libdeflate.h>
#include <lzma.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "lib/base/cursor.h"
#include "lib/base/memory.h"

enum {
    CHUNK_SIZE = 64 * 1024
};

/* What makes a file the right one: its build id or, failing that, its checksum. */
struct identity {
    struct build_id build_id;
    bool has_checksum;
    uint32_t checksum;
};

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
    uint64_t size = file->file.size;
    AUTO_FREE void *chunk = allocate(CHUNK_SIZE, 1);
    uint32_t checksum = 0;

    for (uint64_t offset = 0; offset < size; offset += CHUNK_SIZE) {
        size_t length = MIN(size - offset, CHUNK_SIZE);

        if (!elf_file_read(file, offset, chunk, length))
            return false;
        checksum = libdeflate_crc32(checksum, chunk, length);
    }
    return checksum == expected;
}

static bool has_identity(const struct elf_file *file, const struct identity *identity)
{
    if (file->build_id.size && identity->build_id.size)
        return build_id_equal(&file->build_id, &identity->build_id);
    return identity->has_checksum && has_checksum(file, identity->checksum);
}

static struct elf_file *verified(struct elf_file *file, const struct identity *identity)
{
    /* A debug link often has the name of the stripped object itself, whose build id is right. */
    if (file &&
        (elf_file_section(file, ".symtab") || elf_file_section(file, ".debug_info") ||
         elf_file_section(file, ".debug_str")) &&
        !elf_file_section(file, ".gnu_debuglink") && has_identity(file, identity))
        return file;
    elf_file_close(file);
    return NULL;
}

static int folder_length(const char *path)
{
    return basename(path) - path;
}

struct elf_file *debug_file_open_beside(const struct object_file *object, const char *name)
{
    int prefix = name[0] == '/' ? 0 : folder_length(object->path);
    AUTO_FREE char *path = format_string("%.*s%.*s", prefix, object->path, PATH_MAX, name);

    return elf_file_open(object_file_find(object, PLACE_THEIR_ROOT, path));
}

/* `path` starts with DEBUG_FOLDER. */
static struct elf_file *find_installed(const struct object_file *object, const char *path,
                                       const struct identity *identity)
{
    return verified(debug_file_open_beside(object, path), identity)
               ?: verified(elf_file_open(object_file_find(object, PLACE_OUR_ROOT, path)), identity);
}

static struct elf_file *find_by_build_id(const struct object_file *object,
                                         const struct identity *identity)
{
    AUTO_FREE char *digits = build_id_text(&identity->build_id);

    if (!digits[0])
        return NULL;

    AUTO_FREE char *path =
        format_string(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", digits, digits + 2);
    return find_installed(object, path, identity);
}

static struct elf_file *find_elsewhere(const struct object_file *object,
                                       const struct identity *identity)
{
    AUTO_FREE char *digits = build_id_text(&identity->build_id);

    return verified(elf_file_open(object_file_find(object, PLACE_BUILD_ID, digits)), identity);
}

static struct elf_file *find_by_link(const struct object_file *object, const struct elf_file *elf)
{
    size_t size;
    AUTO_FREE void *bytes = elf_section_read(elf, elf_file_section(elf, ".gnu_debuglink"), &size);
    struct cursor link = cursor_over(bytes, size);
    const char *name = cursor_string(&link);

    cursor_take(&link, (link.left - size) % 4);
    struct identity identity = {elf->build_id, true, cursor_integer(&link, 4)};
    if (link.failed || strlen(name) > NAME_MAX || strchr(name, '/') || object->path[0] != '/')
        return NULL;

    AUTO_FREE char *hidden = format_string(".debug/%s", name);
    AUTO_FREE char *installed =
        format_string(DEBUG_FOLDER "%.*s%s", folder_length(object->path), object->path, name);
    return verified(debug_file_open_beside(object, name), &identity)
               ?: verified(debug_file_open_beside(object, hidden), &identity)
               ?: find_installed(object, installed, &identity);
}

struct elf_file *debug_file_find(const struct object_file *object, const struct elf_file *elf)
{
    struct identity identity = {.build_id = elf->build_id};
    struct elf_file *found = find_by_build_id(object, &identity) ?: find_by_link(object, elf);

    return found || elf_file_section(elf, ".debug_info") ? found
                                                         : find_elsewhere(object, &identity);
}

/* As `elf_file_supplement`, for the GNU form. */
static char *read_alternate_link(const struct elf_file *debug, struct build_id *id)
{
    size_t size;
    AUTO_FREE void *bytes =
        elf_section_read(debug, elf_file_section(debug, ".gnu_debugaltlink"), &size);
    struct cursor link = cursor_over(bytes, size);
    const char *path = cursor_string(&link);

    if (link.failed || link.left > sizeof(id->bytes))
        return NULL;
    id->size = link.left;
    cursor_copy(&link, id->bytes, id->size);
    return copy_string(path);
}

struct elf_file *debug_file_find_shared(const struct object_file *object,
                                        const struct elf_file *debug)
{
    struct identity identity = {0};
    AUTO_FREE char *path = read_alternate_link(debug, &identity.build_id)
                               ?: elf_file_supplement(debug, false, &identity.build_id);

    if (!path)
        return NULL;

    bool installed = strncmp(path, DEBUG_FOLDER "/", strlen(DEBUG_FOLDER "/")) == 0;
    struct elf_file *found = installed ? find_installed(object, path, &identity)
                                       : verified(debug_file_open_beside(object, path), &identity);
    return found ?: find_by_build_id(object, &identity) ?: find_elsewhere(object, &identity);
}

struct elf_file *debug_file_unpack(const struct elf_file *elf)
{
    size_t size;
    AUTO_FREE void *packed = elf_section_read(elf, elf_file_section(elf, ".gnu_debugdata"), &size);
    lzma_stream stream = LZMA_STREAM_INIT;

    if (!packed || lzma_stream_decoder(&stream, UINT64_MAX, 0) != LZMA_OK)
        return NULL;

    AUTO_CLOSE int fd = memfd_create("debugdata", MFD_CLOEXEC);
    AUTO_FREE void *chunk = allocate(CHUNK_SIZE, 1);
    lzma_ret status = LZMA_OK;
    stream.next_in = packed;
    stream.avail_in = size;
    while (status == LZMA_OK) {
        stream.next_out = chunk;
        stream.avail_out = CHUNK_SIZE;
        status = lzma_code(&stream, LZMA_FINISH);

        ssize_t length = CHUNK_SIZE - stream.avail_out;
        if (write(fd, chunk, length) != length)
            status = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? elf_file_open(take_fd(&fd)) : NULL;
}
