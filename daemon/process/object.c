#include "daemon/process/object.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct object_names *names_of(struct code *code)
{
    return &CONTAINER_OF(code, struct object, code)->names;
}

static void name_address(struct code *code, uint64_t address, named_frames *names)
{
    const named_frames *found = &object_names_find(names_of(code), address)->frames;

    vector_append(names, found->items, found->count);
}

static void expect_address(struct code *code, uint64_t address)
{
    object_names_expect(names_of(code), address);
}

static bool find_callee(struct code *code, uint64_t address, struct trace_function *callee)
{
    *callee = object_names_find(names_of(code), address)->callee;
    return callee->name[0];
}

static void rest(struct code *code)
{
    object_names_rest(names_of(code));
}

static void destroy(struct code *code)
{
    struct object *object = CONTAINER_OF(code, struct object, code);

    vector_each (data, &object->runtime_files)
        (*data)->destroy(*data);
    vector_deinit(&object->runtime_files);
    object_names_deinit(&object->names);
    file_code_deinit(&object->machine_code);
    summary_deinit(&object->summary);
    close_variable(&object->file.fd);
    close_variable(&object->file.root_fd);
    free(object->file.path);
    free(object);
}

static const struct code_operations object_operations = {.name = name_address,
                                                         .destroy = destroy,
                                                         .expect = expect_address,
                                                         .find_callee = find_callee,
                                                         .rest = rest};

bool object_ask(const struct object *object, enum request_kind kind, const byte_vector *arguments,
                byte_vector *reply)
{
    return object->file.fd >= 0 &&
           helper_ask(object->helper, kind, &object->file, arguments, reply);
}

static void load_cfi(struct file_code *code, enum cfi_source source, byte_vector *bytes)
{
    AUTO_BYTES arguments = {0};

    vector_push(&arguments, source);
    object_ask(CONTAINER_OF(code, struct object, machine_code), REQUEST_CFI, &arguments, bytes);
}

struct object *object_create(const struct helpers *helpers, int fd, int root_fd, const char *path)
{
    struct object *object = allocate(1, sizeof(*object));
    struct stat status = {0};
    byte_vector reply = {0};

    code_init(&object->code, &object_operations);
    fstat(fd, &status);
    object->file =
        (struct object_file){fd, -1, copy_string(path), status.st_size, .modified = status.st_mtim};
    object->helper = helpers->tables;
    object->names = (struct object_names){helpers->names, .file = &object->file};
    object_ask(object, REQUEST_SUMMARY, NULL, &reply);
    summary_read(&object->summary, reply);
    object->code.build_id = object->summary.build_id;
    file_code_init(&object->machine_code, &object->file, &object->summary, load_cfi);
    if (object->summary.code.count) {
        object->file.root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    } else {
        close_variable(&object->file.fd);
        object->file.fd = -1;
    }
    return object;
}

struct object *object_of_code(struct code *code)
{
    return code && code->operations == &object_operations ? CONTAINER_OF(code, struct object, code)
                                                          : NULL;
}

static bool read_segments(const struct object *object, const segment_list *segments,
                          uint64_t address, void *bytes, size_t size)
{
    vector_each (segment, segments) {
        uint64_t within = address - segment->address;

        if (within < segment->size && size <= segment->size - within)
            return pread(object->file.fd, bytes, size, segment->offset + within) == (ssize_t)size &&
                   object_file_is_intact(&object->file);
    }
    return false;
}

bool object_read_code(const struct object *object, uint64_t address, void *bytes, size_t size)
{
    return read_segments(object, &object->summary.code, address, bytes, size);
}

bool object_read_data(const struct object *object, uint64_t address, void *bytes, size_t size)
{
    return read_segments(object, &object->summary.data, address, bytes, size) ||
           object_read_code(object, address, bytes, size);
}

uint64_t object_bias(const struct object *object, uint64_t start, uint64_t size, uint64_t offset)
{
    vector_each (segment, &object->summary.code) {
        if (offset < segment->offset + segment->size && segment->offset < offset + size)
            return start - offset + segment->offset - segment->address;
    }
    return start - offset;
}

struct machine_code *object_machine_code(struct object *object)
{
    return object->file.fd >= 0 ? &object->machine_code.code : NULL;
}
