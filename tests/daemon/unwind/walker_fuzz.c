/*
 * The input is an ELF file. It is also the stack, with each word turned into an address in its code
 * or on that stack, so that walks get far.
 */
#include <sys/mman.h>

#include "daemon/unwind/walker.h"

enum {
    STACK_WORDS = 64,
    STACK_ADDRESS = 1 << 30,
    WALKS = 8,
};

static void walk_in(struct object *object, const uint8_t *choices)
{
    const struct segment *code = object->summary.code.items;
    struct process process = {.pid = getpid(), .root_fd = -1};
    struct walker *walker = walker_create();
    uint64_t words[STACK_WORDS];
    frames stack = {0};

    address_space_insert(&process.space,
                         (struct mapping){code->address, code->address + code->size, 0, object});
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = choices[i] % 4 ? code->address + (choices[i] + i * 37) % code->size
                                  : STACK_ADDRESS + choices[i] * 2U;
    for (size_t i = 0; i < WALKS; i++) {
        struct capture capture = {
            .registers.known = ALL_REGISTERS,
            .region_count = 1,
            .regions = {{STACK_ADDRESS, sizeof(words), (uint8_t *)words, i % 2}},
        };

        memcpy(capture.registers.value, words + i, sizeof(capture.registers.value));
        capture.registers.value[REGISTER_PC] = code->address + (choices[i] + i * 61) % code->size;
        capture.registers.value[REGISTER_SP] = STACK_ADDRESS + i * sizeof(*words);
        stack.count = 0;
        walker_walk(walker, &process, &capture, &stack);
        if (!stack.count)
            abort();
    }
    vector_deinit(&stack);
    walker_destroy(walker);
    address_space_deinit(&process.space);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int fd = memfd_create("object", 0);

    if (write(fd, bytes, size) != (ssize_t)size)
        abort();

    struct object *object = object_create(&(struct helpers){0}, fd, -1, "/object");
    const struct segment *code = object->summary.code.items;

    if (size >= STACK_WORDS && object->file.fd >= 0 && code->address + code->size > code->address)
        walk_in(object, bytes + size - STACK_WORDS);
    code_release(&object->code);
    return 0;
}
