"""The answer table and the verdict of --table."""
import pytest

from support.programs import run
from support.recording import SAMPLED, share
from support.tables import Figures, by_function, read_tables, table_flags
from support.traces import folded, profile

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ["-O2"]), ("g++", ["-O0"]), pytest.param("clang++", ["-O2"], marks=pytest.mark.full)])
def test_every_way_to_end(tmp_path, built, compiler, flags):
    program = built("answers.cc", "-g", *flags, compiler=compiler)
    requests = table_flags("impure/1", "branching/1", "fibonacci/1", "throwing/1", "jumping/1",
                           "yielding/1")
    assert run(SAMPLED, *requests, "--", program, cwd=tmp_path).stdout == run(program).stdout
    tables = by_function(read_tables(tmp_path / "kiri.trace"))
    impure = tables.pop("impure")
    assert impure.answers == Figures(1000, 980, 20)
    assert "Of 990 results for a key that had one, 500 differed" in impure.text
    assert "A cache would be wrong" in impure.text and "would save" not in impure.text
    assert {name: table.answers for name, table in tables.items()} == {
        "branching": Figures(1000, 992, 8), "fibonacci": Figures(21891, 21871, 20),
        "throwing": Figures(800, 792, 8), "jumping": Figures(800, 792, 8),
        "yielding": Figures(1000, 990, 10)}
    assert all("had one, 0 differed" in table.text for table in tables.values())
    assert "exits of 200 calls (20.00%) were not seen" in tables["throwing"].text
    assert "not seen" not in tables["branching"].text


@pytest.mark.parametrize("calls, margin", [(100000, 0.01), (6000000, 3)])
def test_hit_rates_are_those_of_real_caches(tmp_path, built, calls, margin):
    printed = run(SAMPLED, "--table", "weigh/1", "--", built("cached.c", "-g"), "caches", calls,
                  cwd=tmp_path).stdout
    table, = (each for each in profile(tmp_path / "kiri.trace")["tables"] if not each["internal"])
    assert table["lookups"] == calls
    assert {each["entries"]: each["percent"] for each in table["cache"]["hits"]} == pytest.approx(
        dict(zip([64, 1024, 65536], map(float, printed.split()))), abs=margin)
    assert share(folded(tmp_path / "kiri.trace"), "[truncated]") < 1


def test_the_saved_time_is_not_the_share_of_the_calls(tmp_path, built):
    printed = run(SAMPLED, "--table", "solve/1", "--", built("cached.c", "-g"), "time",
                  cwd=tmp_path).stdout
    table, = (each for each in profile(tmp_path / "kiri.trace")["tables"] if not each["internal"])
    assert table["old"] / table["lookups"] > 0.98 and table["cache"]["timed"]
    assert table["cache"]["saved_percent"] == pytest.approx(float(printed), abs=10)
