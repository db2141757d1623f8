#include <dwarf.h>

#include "daemon/unwind/expression.h"
#include "lib/base/memory.h"

#include "tests/support/unit.h"

#define OP(name, ...) DW_OP_##name, ##__VA_ARGS__
#define EVALUATE(result, ...)                                                                      \
    evaluate((uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}), result)
#define assert_yields(expected, ...)                                                               \
    do {                                                                                           \
        uint64_t result;                                                                           \
        assert_true(EVALUATE(&result, __VA_ARGS__));                                               \
        assert_int_equal(result, expected);                                                        \
    } while (0)
#define assert_fails(...) assert_false(EVALUATE(&(uint64_t){0}, __VA_ARGS__))

static bool evaluate(const uint8_t *operations, size_t count, uint64_t *result)
{
    static const uint64_t memory[] = {0x1122334455667788, 42};
    struct capture capture = {
        .region_count = 1, .regions = {{0x1000, sizeof(memory), (const uint8_t *)memory, false}}};
    struct frame_view view = {.capture = &capture, .registers = &capture.registers};

    register_set(&capture.registers, REGISTER_SP, 0x1000);
    return expression_evaluate(cursor_over(operations, count), &view, result);
}

TEST(operands_are_taken_in_order_and_signed)
{
    assert_yields(4, OP(lit7), OP(lit3), OP(minus));
    assert_yields(-3, OP(lit7), OP(neg), OP(lit2), OP(div));
    assert_yields(-4, OP(lit7), OP(neg), OP(lit1), OP(shra));
    assert_yields(1, OP(lit1), OP(neg), OP(lit0), OP(lt));
    assert_yields(-2, OP(const2s, 0xfe, 0xff));
    assert_yields(-2, OP(consts, 0x7e));
    assert_yields(0, OP(lit1), OP(const1u, 64), OP(shl));
    assert_yields(INT64_MIN, OP(const8s, 0, 0, 0, 0, 0, 0, 0, 0x80), OP(lit1), OP(neg), OP(div));
}

TEST(stack_is_rearranged)
{
    assert_yields(2, OP(lit1), OP(lit2), OP(lit3), OP(rot));
    assert_yields(3, OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(drop), OP(drop));
    assert_yields(1, OP(lit1), OP(lit2), OP(swap));
    assert_yields(1, OP(lit1), OP(lit2), OP(lit3), OP(pick, 2));
}

TEST(only_captured_memory_and_known_registers_are_read)
{
    assert_yields(42, OP(breg7, 8), OP(deref));
    assert_yields(0x7788, OP(breg7, 0), OP(deref_size, 2));
    assert_fails(OP(breg7, 9), OP(deref));
    assert_fails(OP(breg7, 0), OP(deref_size, 9));
    assert_fails(OP(breg6, 0));
    assert_fails(OP(bregx, 100, 0));
    assert_fails(OP(call_frame_cfa));
}

TEST(branches_count_in_bytes)
{
    assert_yields(5, OP(lit5), OP(lit1), OP(bra, 1, 0), OP(lit9));
    assert_yields(9, OP(lit5), OP(lit0), OP(bra, 1, 0), OP(lit9));
}

TEST(nonsense_fails)
{
    assert_fails(OP(plus));
    assert_fails(OP(const4u, 1));
    assert_fails(OP(lit1), OP(lit0), OP(mod));
    assert_fails(OP(skip, 0xfd, 0xff));
    assert_fails(OP(lit1), OP(skip, 0xfb, 0xff));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operands_are_taken_in_order_and_signed),
        cmocka_unit_test(stack_is_rearranged),
        cmocka_unit_test(only_captured_memory_and_known_registers_are_read),
        cmocka_unit_test(branches_count_in_bytes),
        cmocka_unit_test(nonsense_fails),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
