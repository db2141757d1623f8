/* The input is a series of operations, and also the memory that they may read. */
#include "daemon/unwind/expression.h"
#include "lib/base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over(bytes, size);
    struct capture capture = {.region_count = 1, .regions = {{0, size, bytes, false}}};
    struct frame_view view = {.capture = &capture, .registers = &capture.registers};
    uint64_t result;

    capture.registers.known = cursor_integer(&input, 3);
    view.cfa_known = capture.registers.known >> REGISTER_COUNT;
    expression_evaluate(input, &view, &result);
    return 0;
}
