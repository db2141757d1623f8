#include "daemon/process/object.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include "objects/cfi/unwind_table.h"
#include "objects/symbols.h"

enum {
    MAX_PROGRAM_HEADERS = 1024
};

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    struct object *object = CONTAINER_OF(code, struct object, code);
    struct symbols *symbols = object_symbols(object);

    if (symbols) {
        symbols_name(symbols, address, names);
        return;
    }

    /* Nothing says where its functions start, so the whole object is one row. */
    const char *name = basename(object->file.path);
    struct trace_function whole = {TRACE_UNNAMED, name, name, object->file.path, "", .line = 0};
    vector_push(names, (struct named_frame){.function = whole, .file = ""});
}

static void destroy(struct code *code)
{
    struct object *object = CONTAINER_OF(code, struct object, code);

    vector_each (data, &object->runtime_files)
        (*data)->destroy(*data);
    vector_deinit(&object->runtime_files);
    if (object->symbols)
        symbols_close(object->symbols);
    if (object->unwind_table)
        unwind_table_close(object->unwind_table);
    close_variable(&object->file.fd);
    close_variable(&object->file.root_fd);
    free(object->file.path);
    vector_deinit(&object->segments);
    free(object);
}

static const struct code_operations object_operations = {name_address, destroy};

static bool read_segments(struct object *object, int fd)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    bool is_elf = elf && gelf_getehdr(elf, &header) && header.e_phnum <= MAX_PROGRAM_HEADERS;

    for (int i = 0; is_elf && i < header.e_phnum; i++) {
        GElf_Phdr segment;

        if (gelf_getphdr(elf, i, &segment) && segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            vector_push(&object->segments,
                        (struct segment){segment.p_offset, segment.p_vaddr, segment.p_filesz});
    }
    object->entry = is_elf ? header.e_entry : 0;
    elf_end(elf);
    return object->segments.count > 0;
}

struct object *object_create(int fd, int root_fd, const char *path)
{
    struct object *object = allocate(1, sizeof(*object));
    struct stat status;

    code_init(&object->code, &object_operations);
    object->file = (struct object_file){.fd = -1, .root_fd = -1, .path = copy_string(path)};
    if (fd < 0 || fstat(fd, &status) != 0 || !read_segments(object, fd)) {
        close_variable(&fd);
        return object;
    }
    object->file.fd = fd;
    object->file.root_fd = root_fd < 0 ? -1 : fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    object->file.size = status.st_size;
    object->file.modified = status.st_mtim;
    return object;
}

struct object *object_of_code(struct code *code)
{
    return code && code->operations == &object_operations ? CONTAINER_OF(code, struct object, code)
                                                          : NULL;
}

bool object_read_code(const struct object *object, uint64_t address, void *bytes, size_t size)
{
    vector_each (segment, &object->segments) {
        uint64_t within = address - segment->address;

        if (within < segment->size && size <= segment->size - within)
            return pread(object->file.fd, bytes, size, segment->offset + within) == (ssize_t)size &&
                   object_file_is_intact(&object->file);
    }
    return false;
}

uint64_t object_bias(const struct object *object, uint64_t start, uint64_t size, uint64_t offset)
{
    vector_each (segment, &object->segments) {
        if (offset < segment->offset + segment->size && segment->offset < offset + size)
            return start - offset + segment->offset - segment->address;
    }
    return start - offset;
}

struct unwind_table *object_unwind_table(struct object *object)
{
    if (!object->unwind_table && object->file.fd >= 0)
        object->unwind_table = unwind_table_open(&object->file);
    return object->unwind_table;
}

struct symbols *object_symbols(struct object *object)
{
    if (!object->symbols && object->file.fd >= 0)
        object->symbols = symbols_open(&object->file);
    return object->symbols;
}
