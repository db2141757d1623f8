#include "arch/arm64/decoder.h"
#include "arch/runtimes.h"

enum {
    CONTROL_BLOCK_SIZE = 16, /* at the thread pointer; the program's variables follow */
    MAX_LOCAL_SIZE = 64 << 10,
    LOCAL_ALIGNMENT = 64,
    MAX_INSTRUCTIONS = 48,
};

static bool is_local_block(uint64_t pointer, uint64_t block)
{
    return block - pointer - CONTROL_BLOCK_SIZE < MAX_LOCAL_SIZE;
}

/*
 * A pthread id is the start of a struct that ends at the thread pointer, and whose size varies.
 * There glibc points at its table of each object's variables; musl does so just below.
 */
uint64_t thread_pointer_of(struct machine_code *memory, uint64_t thread)
{
    uint64_t words[PTHREAD_REACH / WORD_SIZE];

    if (!thread || thread % WORD_SIZE)
        return 0;

    size_t count = memory->read(memory, thread, words, sizeof(words)) / WORD_SIZE;
    for (size_t i = 1; i + 1 < count; i++) {
        uint64_t pointer = thread + i * WORD_SIZE;

        if (pointer % CONTROL_BLOCK_SIZE || words[i + 1])
            continue;
        if (words[i]
                ? is_local_block(pointer, machine_code_word(memory, words[i] + 2 * WORD_SIZE))
                : words[0] == thread && words[i - 1] &&
                      is_local_block(pointer, machine_code_word(memory, words[i - 1] + WORD_SIZE)))
            return pointer;
    }
    return 0;
}

/* The values of pthread keys are in that struct. */
bool find_thread_variable(struct machine_code *memory, uint64_t thread, uint64_t local_size,
                          uint64_t value, int32_t *from_thread_pointer)
{
    uint64_t pointer = local_size <= MAX_LOCAL_SIZE ? thread_pointer_of(memory, thread) : 0;

    for (uint64_t at = thread; pointer && at < pointer + LOCAL_ALIGNMENT + local_size;
         at += WORD_SIZE) {
        if (machine_code_word(memory, at) == value) {
            *from_thread_pointer = (int32_t)(at - pointer);
            return true;
        }
    }
    return false;
}

/* The offset is loaded just after the thread pointer. */
static int64_t offset_after(struct decoder *decoder, uint64_t address)
{
    uint64_t offset = 0;

    while (moves_constant(decoder_word(decoder, address), &offset))
        address += INSTRUCTION_SIZE;
    return (int64_t)offset;
}

static int64_t seek_variable(struct decoder *decoder, uint64_t function, int calls)
{
    struct instruction instruction = {.next = function};
    int64_t offset = 0;

    for (int i = 0; i < MAX_INSTRUCTIONS && !offset && instruction.flow != FLOW_RETURN &&
                    decoder_decode(decoder, instruction.next, &instruction);
         i++) {
        if (reads_thread_pointer(instruction.word))
            offset = offset_after(decoder, instruction.next);
        else if (calls && instruction.flow == FLOW_CALL && instruction.target)
            offset = seek_variable(decoder, instruction.target, calls - 1);
    }
    return offset;
}

/* Go's functions call another for that. */
int64_t first_thread_variable(struct machine_code *code, uint64_t function)
{
    struct decoder decoder;

    decoder_init(&decoder, code);
    return seek_variable(&decoder, function, 1);
}

int64_t go_goroutine_slot(struct machine_code *code, uint64_t function)
{
    (void)code, (void)function;
    return 0;
}

/* The frame pointer is saved with the link register or not at all. */
struct rule fixed_frame_rule(int32_t size, bool saves_fp)
{
    (void)saves_fp;
    return (struct rule){
        .kind = RULE_SIMPLE, .base = REGISTER_SP, .offset = size, .slots = {-2 * WORD_SIZE}};
}

/* Go keeps the link register at the bottom of a frame, and the frame pointer below that. */
struct rule go_frame_rule(int32_t size, bool saves_fp)
{
    (void)saves_fp;
    return (struct rule){
        .kind = RULE_SIMPLE, .base = REGISTER_SP, .offset = size, .return_gap = size - WORD_SIZE};
}
