"""--table compares values, and gives no verdict where it could not."""
import pytest

from support.programs import IS_X86, require, run
from support.tables import PROGRAMS, Figures, by_function, tables_of

TEN_KEYS, FIVE_RESULTS = Figures(1000, 990, 10), Figures(1000, 995, 5)
FULL = pytest.mark.full
BUILDS = [("gcc", ["-O2"]), ("gcc", ["-O0", "-gdwarf-4"]), ("clang", ["-O2"]),
          pytest.param("clang", ["-O0"], marks=FULL)]
# On arm64 no register says at the exit where such a result is.
RETURNED_IN_MEMORY = {("to_large/1", "struct"), ("to_text/1", "string")}


def check(folder, program, expected):
    """`expected` has the kinds of each request's steps and result."""
    tables = by_function(tables_of(folder, expected, program))
    for request, kinds in expected.items():
        table = tables[request.split("/")[0]]
        if not IS_X86 and (request, kinds[-1]) in RETURNED_IN_MEMORY:
            assert (table.whole, table.answers, table.kinds) == (TEN_KEYS, None, kinds[:-1])
            continue
        assert (table.whole, table.answers, table.kinds) == (TEN_KEYS, FIVE_RESULTS, kinds), request
        assert "had one, 0 differed" in table.text and "would save 990 of 1,000" in table.text


@pytest.mark.parametrize("compiler, flags", BUILDS)
def test_values_of_c(tmp_path, built, compiler, flags):
    program = built("values.c", "-g", *flags, compiler=compiler)
    check(tmp_path, program, {
        "reused/1": ["C string", "integer"], "copied/1": ["C string", "integer"],
        "doubled/2": ["integer", "float", "float"], "stacked/8": ["integer"] * 9,
        "to_large/1": ["integer", "struct"], "to_text/1": ["integer", "C string"]})
    check(tmp_path, program, {
        "of_padded/1": ["struct", "integer"], "of_mixed/1": ["struct", "integer"],
        "of_large/2": ["integer", "struct", "integer"], "of_named/1": ["struct", "integer"]})
    # Optimised for arm64, its first instruction may fault and overwrites the argument.
    if IS_X86 or "-O0" in flags:
        check(tmp_path, program, {"behind/1": ["struct by pointer", "integer"]})


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ["-O2"]), pytest.param("g++", ["-O0"], marks=FULL),
    pytest.param("clang++", ["-O2"], marks=FULL)])
def test_values_of_cpp(tmp_path, built, compiler, flags):
    check(tmp_path, built("values.cc", "-g", "-std=c++17", *flags, compiler=compiler), {
        "by_reference/1": ["string", "integer"], "by_copy/1": ["string", "integer"],
        "viewed/1": ["string", "integer"], "of_word/1": ["struct by pointer", "integer"],
        "to_text/1": ["enum", "string"]})


@FULL
@pytest.mark.parametrize("level", ["0", "2"])
def test_values_of_rust(tmp_path, level):
    run(require("rustc"), "-g", f"-Copt-level={level}", PROGRAMS / "values.rs", cwd=tmp_path)
    check(tmp_path, tmp_path / "values", {
        "of_str/1": ["string", "integer"], "of_slice/1": ["slice", "integer"],
        "of_pair/1": ["struct", "integer"]})


def test_types_are_given_where_there_is_no_debug_information(tmp_path, built):
    check(tmp_path, built("values.c"), {
        "reused/STR=i32": ["C string", "integer"], "copied/bytes:154=i32": ["bytes", "integer"],
        "doubled/i32, f64=f64": ["integer", "float", "float"],
        "stacked/i64,i64,i64,i64,i64,i64,i8,i32=i64": ["integer"] * 9,
        "to_text/i32=str": ["integer", "C string"]})
    halved, = tables_of(tmp_path, ["halved/f32=f32"], built("values.c")).values()
    assert halved.whole == halved.answers == TEN_KEYS


def test_a_return_with_no_room_for_a_jump_is_said_to_be_unseen(tmp_path, built):
    table, = tables_of(tmp_path, ["stacked/8"], built("values.c", "-g", "-Os")).values()
    assert (table.whole, table.answers) == (TEN_KEYS, None)
    assert "exits of 1,000 calls (100.00%) were not seen" in table.text


def test_a_value_that_cannot_be_read_is_counted_and_does_no_harm(tmp_path, built):
    table, = tables_of(tmp_path, ["careless/1"], built("values.c", "-g")).values()
    assert table.whole == Figures(800, 798, 2)
    assert "arguments of 200 more calls (20.00%) could not be read" in table.text


@pytest.mark.parametrize("flags, request_, missing", [
    ([], "reused/1", "no debug information gives the type of argument 1"),
    (["-g"], "of_linked/1", "value is a pointer, compared by address"),
    (["-g"], "of_counted/1", "values is a pointer, compared by address"),
    (["-g"], "of_range/2", "begin is a pointer, compared by address")])
def test_no_verdict_without_values(tmp_path, built, flags, request_, missing):
    table, = tables_of(tmp_path, [request_], built("values.c", *flags)).values()
    assert f"No verdict: {missing}" in table.text and "A cache would" not in table.text


def test_an_address_can_be_asked_for(tmp_path, built):
    table, = tables_of(tmp_path, ["copied/ptr"], built("values.c", "-g")).values()
    assert table.kinds[0] == "address" and "A cache would save 0 of 1,000" in table.text
