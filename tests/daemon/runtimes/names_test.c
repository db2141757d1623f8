#include "daemon/runtimes/jit_map.h"
#include "daemon/runtimes/named_code.h"
#include "daemon/runtimes/perf_map/line.h"
#include "objects/haskell/names.h"

#include "tests/support/unit.h"

TEST(symbols_of_ghc_become_source_names)
{
    static const char *const cases[][3] = {
        {"Main_main_info", "Main", "main"},
        {"containerszm0zi6zi4zi1_DataziMapziInternal_insert_info", "Data.Map", "insert"},
        {"containerszm0zi6zi4zi1_DataziMapziInternal_insertzuzdsgo4_info", "Data.Map", "insert"},
        {"DataziMineziInternal_zdwfoldzq_info", "Data.Mine.Internal", "fold'"},
        {"base_GHCziBase_zpzp_info", "GHC.Base", "++"},
        {"base_GHCziBase_zdzn_info", "GHC.Base", "$!"},
        {"Tree_zdfShowTreezuzdcshowsPrec_info", "Tree", "ShowTree.showsPrec"},
        {"ghczmprim_GHCziTuple_Z3T_con_info", "GHC.Tuple", "(,,)"},
        {"QuickCheckzm2zi14_TestziQuickCheck_z3bbU_info", "Test.QuickCheck", "λ"},
        {"MAlonzzoziCodeziFoo_dzuslowzq45zqreversezu12_info", "Foo", "slow-reverse"},
        {"MAlonzzoziCodeziDataziList_duzuzuzq43zqzq43zqzuzu60_info", "Data.List", "_++_"},
        {"MAlonzzoziCodeziQmyZZ45ZZmod_zdwdzuxzqzqzu4_info", "my-mod", "x'"},
    };
    static const char *const others[] = {
        "stg_upd_frame_info", "r1Ab_info", "Main_x_closure", "_info", "Main__info", "memcpy"};
    struct source_name name;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(source_name_of(cases[i][0], &name));
        assert_string_equal(name.module, cases[i][1]);
        assert_string_equal(name.name, cases[i][2]);
        source_name_deinit(&name);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(source_name_of(others[i], &name));
}

TEST(lines_of_perf_maps_are_taken_apart)
{
    static const char *const cases[][3] = {
        {"7f00 1a JS:*get size /my app/a.js:3:17", "a.js", "get size"},
        {"7f00 1a JS:o*hot /app/a.js:2:13", "a.js", "hot"},
        {"7f00 1a JS:o+hot /app/a.js:2:13", "a.js", "hot"},
        {"7f00 1a JS:+'outer /app/a.js:12:15", "a.js", "outer"},
        {"7f00 1a JS:outer /app/a.js:12:15", "a.js", "outer"},
        {"7f00 1a LazyCompile:~ file:///app/a.mjs:9", "a.mjs", "(anonymous:9)"},
        {"7f00 1a py::Lattice.connect:/app/lattice.py\r", "lattice.py", "Lattice.connect"},
        {"0x7f00\t0x1a  void Foo.bar(int, long)", "[jit]", "void Foo.bar(int, long)"},
    };
    static const char *const others[] = {"",        "7f00 1a", "7f00 0 f",
                                         "-1 1a f", "g 1a f",  "ffffffffffffffff 2 f"};
    struct perf_map_line line;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *text = copy_string(cases[i][0]);

        assert_true(perf_map_line_parse(text, &line));
        assert_true(line.start == 0x7f00 && line.size == 0x1a);
        assert_string_equal(line.function.module, cases[i][1]);
        assert_string_equal(line.function.name, cases[i][2]);
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        AUTO_FREE char *text = copy_string(others[i]);

        assert_false(perf_map_line_parse(text, &line));
    }
}

TEST(code_that_takes_the_place_of_other_code_is_named_from_its_time_on)
{
    const struct trace_function function = {TRACE_JIT, "f", "", "", "", .line = 0};
    struct code *old = named_code_create(&function), *new = named_code_create(&function);
    struct jit_map jit_map = {0};

    jit_map_add(&jit_map, (struct placement){100, 200, 0, 10, old});
    jit_map_add(&jit_map, (struct placement){150, 300, 50, 60, new});
    assert_ptr_equal(jit_map_find(&jit_map, 160, 49)->code, old);
    assert_null(jit_map_find(&jit_map, 160, 55));
    assert_ptr_equal(jit_map_find(&jit_map, 160, 60)->code, new);
    assert_ptr_equal(jit_map_find(&jit_map, 250, 55)->code, new);
    assert_null(jit_map_find(&jit_map, 120, 60));
    assert_null(jit_map_find(&jit_map, 300, 60));
    jit_map_advance(&jit_map, 60);
    assert_int_equal(jit_map.replaced.count, 0);
    jit_map_deinit(&jit_map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_of_ghc_become_source_names),
        cmocka_unit_test(lines_of_perf_maps_are_taken_apart),
        cmocka_unit_test(code_that_takes_the_place_of_other_code_is_named_from_its_time_on),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
