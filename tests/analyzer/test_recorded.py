"""The analyzer's answers about real recordings of a program whose profile is known."""
import pytest

from support.programs import ROOT
from support.recording import CASES, build, record
from support.traces import analyze, by_name, profile

ROUNDS = 6


def record_shares(folder, source, name):
    return record(folder, "--", build(source, folder, name=name), ROUNDS, name=f"{name}.trace")


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return record_shares(tmp_path_factory.mktemp("before"), "shares.c", "shares")


def test_cost_centres_read_70_30(before):
    centres = by_name(profile(before, "--cost-centre", "left", "--cost-centre", "right"))
    assert centres["left"]["own"]["percent"] == pytest.approx(70, abs=3)
    assert centres["right"]["own"]["percent"] == pytest.approx(30, abs=3)


def test_a_slowed_function_comes_first(tmp_path, before):
    source = tmp_path / "shares.c"
    source.write_text((CASES / "shares.c").read_text().replace("SPIN(0.02)", "SPIN(0.06)"))
    after = record_shares(tmp_path, source, "slowed")

    first = profile(after, "--base", before)["changes"][0]
    assert first["label"] == "slowed:small" and first["own"]["significant"]
    assert first["own"]["change"] == pytest.approx(ROUNDS * 0.04e9, rel=0.25)
    assert "slowed:small\n" in analyze(after, "--base", before, "--limit", "1").stdout


def test_two_runs_of_one_build_raise_no_alarm(tmp_path, before):
    again = record_shares(tmp_path, "shares.c", "shares")
    # The kernel's time for interrupts does differ between runs, so it goes to its callers.
    rows = profile(again, "--base", before, "--cost-centre", "shares:*")["changes"]
    assert len(rows) >= 6
    assert not [row for row in rows if row["own"]["significant"] or row["total"]["significant"]]


@pytest.mark.full
def test_the_documented_workflow(tmp_path):
    before, after = (record(tmp_path, "--calls", "--callers", "--",
                            build("word_count.c", tmp_path, "-g", f"-DLISTS={lists}"),
                            name=f"{lists}.trace") for lists in (1, 1024))
    manual = (ROOT / "docs/workflow.md").read_text()
    counts = analyze("-f", "cprof", before).stdout.split("\n")[:5]
    assert "".join(f"    {line}\n" for line in counts) in manual

    assert analyze("-f", "eprof", "--mine", before).stdout.split("\n")[-4].split()[:2] == [
        "word_count.c:same_word", "200098001"]
    first = profile(after, "--base", before, "--mine")["changes"][0]
    assert (first["label"], first["calls"]) == ("word_count.c:same_word", 555201)
    assert first["own"]["significant"] and first["own"]["change"] < 0
