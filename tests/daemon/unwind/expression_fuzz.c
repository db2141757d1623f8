/* The input is a series of operations, and also the memory that they may read. */
#include "daemon/unwind/expression.h"
#include "lib/base/cursor.h"
#include "lib/base/vector.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over(bytes, size);
    struct capture capture = {.region_count = 1, .regions = {{0, size, bytes, false}}};
    struct frame_view view = {.capture = &capture, .registers = &capture.registers};
    VECTOR(Dwarf_Op) operations = {0};
    uint64_t result;

    capture.registers.known = cursor_integer(&input, 3);
    view.cfa_known = capture.registers.known >> REGISTER_COUNT;
    while (input.left) {
        Dwarf_Op operation = {.offset = size - input.left};

        operation.atom = cursor_integer(&input, 1);
        operation.number = cursor_varint(&input);
        operation.number2 = cursor_varint(&input);
        vector_push(&operations, operation);
    }
    expression_fetch((struct expression){operations.items, operations.count}, &view, &result);
    vector_deinit(&operations);
    return 0;
}
