#include "lib/base/cursor.h"
#include "lib/base/id_map.h"
#include "lib/base/intern.h"
#include "lib/base/pattern.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "tests/support/unit.h"

enum {
    KEYS = 500,
    STEPS = 20000
};

TEST(an_id_map_agrees_with_an_array)
{
    static char values[KEYS];
    void *model[KEYS] = {0};
    struct id_map map = {0};
    unsigned seed = 1;
    size_t count = 0;

    for (int step = 0; step < STEPS; step++) {
        uint64_t key = rand_r(&seed) % KEYS, id = key << (key % 2 * 40);

        assert_ptr_equal(id_map_get(&map, id), model[key]);
        if (rand_r(&seed) % 2) {
            id_map_put(&map, id, model[key] = &values[key]);
        } else {
            assert_ptr_equal(id_map_remove(&map, id), model[key]);
            model[key] = NULL;
        }
    }
    for (size_t key = 0; key < KEYS; key++)
        count += model[key] != NULL;
    assert_int_equal(map.count, count);
    id_map_each (char, value, &map)
        count -= model[value - values] == value;
    assert_int_equal(count, 0);
    id_map_deinit(&map);
}

TEST(interning_gives_dense_ids_and_counts_its_work)
{
    struct intern_table table = {0};

    for (uint32_t step = 0; step < 3 * KEYS; step++) {
        uint32_t key = step % KEYS * 7919;
        bool added;

        assert_int_equal(intern(&table, &key, sizeof(key), &added), step % KEYS);
        assert_int_equal(added, step < KEYS);
        assert_memory_equal(intern_key(&table, step % KEYS, NULL), &key, sizeof(key));
    }
    assert_int_equal(table.statistics.lookups, 3 * KEYS);
    assert_int_equal(table.statistics.insertions, KEYS);
    assert_int_equal(table.statistics.resizes, 4);
    assert_int_equal(table.statistics.resize_old_entries, 64 + 128 + 256 + 512);
    assert_true(table.statistics.duplicate_compares >= 2 * KEYS);
    intern_deinit(&table);
}

TEST(a_cursor_fails_for_good_at_its_end)
{
    struct cursor cursor = cursor_over("\xac\x02name\0open", 11);

    assert_int_equal(cursor_varint(&cursor), 300);
    assert_string_equal(cursor_string(&cursor), "name");
    assert_string_equal(cursor_string(&cursor), "");
    assert_true(cursor.failed);
    assert_int_equal(cursor_integer(&cursor, 1), 0);
}

TEST(quantities_are_read_as_people_type_them)
{
    static const char *const bad[] = {"",   "s",    "-1s", "1e3", "0x10",
                                      "1x", "1..2", "nan", "1 2", "99999999999d"};
    uint64_t value;

    assert_true(parse_duration("1h30M", &value) && value == 5400 * SECOND);
    assert_true(parse_duration("0.25", &value) && value == 250 * MILLISECOND);
    assert_true(parse_size("1.5 KiB", &value) && value == 1536);
    assert_true(parse_size("8m", &value) && value == 8 * MIB);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_duration(bad[i], &value) || parse_size(bad[i], &value));
    assert_false(parse_count("11", 10, &value) || parse_count("+1", 10, &value));
    assert_string_equal(format_count(1234567).text, "1,234,567");
    assert_string_equal(format_size(1536).text, "1.5 KiB");
    assert_string_equal(format_duration(12345678).text, "12.3 ms");
}

TEST(escaped_text_is_harmless_and_stays_distinct)
{
    AUTO_FREE char *raw = text_escaped("東\x1b;\xff", ";");
    AUTO_FREE char *lookalike = text_printable("\\x1b");
    AUTO_FREE char *quoted = text_shell_word("it's");

    assert_string_equal(raw, "東\\x1b\\x3b\\xff");
    assert_string_equal(lookalike, "\\x5cx1b");
    assert_string_equal(quoted, "'it'\\''s'");
}

TEST(a_glob_matches_a_name_alone_or_in_its_scope)
{
    assert_true(pattern_matches_function("conn*", "connect", "lattice.c", "/bin/app"));
    assert_true(pattern_matches_function("lattice.c:*", "connect", "lattice.c", "/bin/app"));
    assert_true(pattern_matches_function("app:connect", "connect", "lattice.c", "/bin/app"));
    assert_true(pattern_matches_function("[truncated]", "[truncated]", "", ""));
    assert_true(pattern_matches_function("a.cc:A::mix", "A::mix(int (*)()) const", "a.cc", ""));
    assert_false(pattern_matches_function("mix", "mix(int)::helper", "a.cc", ""));
    assert_false(pattern_matches_function("lat*", "connect", "lattice.c", "/bin/app"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_map_agrees_with_an_array),
        cmocka_unit_test(interning_gives_dense_ids_and_counts_its_work),
        cmocka_unit_test(a_cursor_fails_for_good_at_its_end),
        cmocka_unit_test(quantities_are_read_as_people_type_them),
        cmocka_unit_test(escaped_text_is_harmless_and_stays_distinct),
        cmocka_unit_test(a_glob_matches_a_name_alone_or_in_its_scope),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
