"""The speedscope export, and speedscope's own table of it in Chromium."""
import base64
import json
from itertools import groupby

import pytest

from support.known_profiles import awkward_trace, phased_trace, random_trace
from support.programs import npm_package
from support.traces import MILLISECOND, analyze

RELEASE = "speedscope@1.25.0"


@pytest.fixture(scope="module")
def speedscope():
    return npm_package(RELEASE) / "speedscope/dist/release/index.html"


@pytest.fixture
def sandwich(browser, speedscope, tmp_path):
    """{function: (own, total)} in milliseconds, loaded as speedscope's own command loads a file."""
    def sandwich(trace):
        export = base64.b64encode(analyze("--format", "speedscope", trace, text=False).stdout)
        loader = tmp_path / "load.js"
        loader.write_text(f"speedscope.loadFileFromBase64('a.json', '{export.decode()}')")
        browser.open("about:blank")
        browser.open(f"{speedscope.as_uri()}#localProfilePath={loader}&view=sandwich")
        rows = browser.wait_for(lambda: [row for row in browser.rows("tr") if "%" in "".join(row)])
        return {row[-1]: (milliseconds(row[4]), milliseconds(row[0])) for row in rows}
    return sandwich


def milliseconds(text):
    number = text.rstrip("mns")
    return round(float(number) * {"ns": 1e-6, "ms": 1, "s": 1000}[text[len(number):]])


def test_profiles_by_thread_in_order_of_time(tmp_path):
    export = json.loads(analyze("--format", "speedscope", phased_trace(tmp_path / "t")).stdout)
    doubts = " (7 samples lost, 20 truncated)"
    assert all(profile["name"].endswith(doubts) for profile in export["profiles"])
    profiles = {profile["name"].removesuffix(doubts).split(",")[0]: profile
                for profile in export["profiles"]}
    assert {name: sum(profile["weights"]) / MILLISECOND for name, profile in profiles.items()} == {
        "All threads": 2000, "app 100/100": 1000, "worker 100/101": 1000, "CPU time only": 1250,
        "Waiting only": 750}
    names = [export["shared"]["frames"][stack[-1]]["name"]
             for stack in profiles["worker 100/101"]["samples"]]
    assert [name for name, _ in groupby(names)] == ["work", "schedule_[k]"]
    assert "7 samples were lost" in " ".join(export["comments"])


def test_folded_input_has_no_unit():
    [profile] = json.loads(analyze("-f", "speedscope", "-", input="a;b 3\n").stdout)["profiles"]
    assert (profile["unit"], profile["weights"]) == ("none", [3])


@pytest.mark.full
def test_own_and_total_time_equal_the_truth(sandwich, tmp_path):
    truth = random_trace(tmp_path / "t", seed=0)
    assert sandwich(tmp_path / "t") == truth


@pytest.mark.full
def test_names_stay_distinct(sandwich, tmp_path):
    own = awkward_trace(tmp_path / "t")
    assert {name: time for name, (time, _) in sandwich(tmp_path / "t").items() if time} == own
