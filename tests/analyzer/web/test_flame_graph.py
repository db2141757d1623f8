"""The flame graph in a browser, in both the SVG file and the page."""
import re

import pytest
from selenium.webdriver import Keys

from support.known_profiles import awkward_trace, phased_trace
from support.traces import Trace, analyze

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]


@pytest.fixture(params=[("flamegraph", "flame.svg"), ("html", "report.html")], ids=lambda p: p[0])
def show(request, browser, tmp_path):
    def show(*arguments, **options):
        report, name = request.param
        analyze("--format", report, "--output", tmp_path / name, *arguments, **options)
        browser.open(tmp_path / name, "#code=all")
    return show


def shares(browser):
    """Each drawn frame's name and width, in percent, by row."""
    return [tuple(pair) for pair in browser.evaluate(
        "[...document.querySelectorAll('.frame')].map((frame) => [frame.textContent,"
        " Math.round(100 * frame.offsetWidth / frame.parentNode.offsetWidth)])")]


def tooltip(browser):
    assert browser.element(".tooltip").is_displayed()
    return browser.rows(".tooltip")[0]


def test_pointer(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"))
    whole = shares(browser)
    assert {("all", 100), ("main", 49), ("parse", 30), ("print", 19), ("work", 50)} < set(whole)
    assert "7 samples were lost" in browser.texts(".cautions")[0]

    browser.hover(".frame", "parse")
    assert tooltip(browser) == ["app.c:parse", "/opt/app", "Total", "30.0%", "600 ms",
                                "Own", "20.0%", "400 ms"]
    browser.hover(".frame", "work")
    assert tooltip(browser)[5:8] == ["of which waiting", "37.5%", "750 ms"]

    browser.click(".frame", "parse")
    assert shares(browser) == [("all", 100), ("main", 100), ("parse", 100), ("copy", 33)]
    browser.click(".frame", "main")
    assert ("parse", 61) in shares(browser)
    browser.click("button", "Reset zoom")
    assert shares(browser) == whole

    browser.click("button", "Inverted")
    assert shares(browser)[:3] == [("all", 100), ("schedule_[k]", 37), ("parse", 20)]
    browser.click(".frame", "copy")
    assert shares(browser)[2:] == [("parse", 67), ("print", 33), ("main", 67), ("main", 33)]


def test_keyboard(browser, show, tmp_path):
    trace = Trace().sample("main;walk;walk;leaf", 50).sample("main;Walker", 20)
    show(trace.sample("main;other", 30).write(tmp_path / "t"))
    browser.press("/", "WALK")
    assert browser.texts(".found")[0].startswith("70.0% ")
    assert browser.evaluate("[...document.querySelectorAll('.frame')].filter((frame) =>"
                            " getComputedStyle(frame).opacity == 1).map((f) => f.textContent)") \
        == ["walk", "Walker", "walk"]
    browser.press(Keys.ENTER)
    assert shares(browser) == [(name, 100) for name in ("all", "main", "walk", "walk", "leaf")]

    browser.press(Keys.ESCAPE, Keys.ESCAPE, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert tooltip(browser)[0] == "app.c:other"
    browser.press(Keys.ENTER)
    assert shares(browser)[2:] == [("other", 100)]
    browser.press(Keys.BACKSPACE)
    assert ("other", 30) in shares(browser)
    browser.press("/", "(.*")
    assert browser.texts(".found") == ["No match"]


def test_names_stay_text_and_distinct(browser, show, tmp_path):
    names = awkward_trace(tmp_path / "t")
    show(tmp_path / "t", "--full-names")
    assert sorted(browser.texts(".frame")) \
        == sorted(["all", "main", *(re.sub(r"^std::.*::", "…", name).split(".c:")[-1]
                                    for name in names)])
    browser.hover(".frame", "<img src=x onerror=alert(1)>")
    assert tooltip(browser)[0].endswith(":<img src=x onerror=alert(1)>")
    browser.hover(".frame", "twin")
    assert tooltip(browser)[0] == "one.c:twin"
    assert browser.texts("h1") == ["</title></script>]]><b>&\\x0a"] and not browser.texts("img, b")


def test_a_deep_stack_is_drawn_only_where_it_is_seen(browser, show):
    show("-", input="main;" + "again;" * 20000 + "bottom 1\nmain;other 1\n")
    assert len(shares(browser)) < 100
    browser.press("/", "bottom", Keys.ENTER)
    browser.settle()
    browser.hover(".frame", "bottom")
    assert tooltip(browser)[0] == "bottom" and len(shares(browser)) < 100
    browser.click("button", "Inverted")
    browser.press("/", "main", Keys.ENTER)
    assert shares(browser)[-1] == ("main", 100)


def test_opens_where_the_stacks_part(browser, show):
    trunk = "".join(f"start{depth};" for depth in range(300))
    show("-", input=f"{trunk}left 1\n{trunk}right 1\n")
    assert shares(browser)[-2:] == [("left", 50), ("right", 50)]


def test_narrow_frames_can_be_reached(browser, show):
    show("-", input="".join(f"main;f{number}_ 1\n" for number in range(5000)) + "main;f77_ 1\n")
    browser.click(".rest", "5,000 more")
    assert shares(browser)[2:] == [("f77_", 100)]
    browser.press("/", "f4321_", Keys.ENTER)
    assert shares(browser)[2:] == [("f4321_", 100)]


def test_no_samples(browser, show, tmp_path):
    show(Trace().write(tmp_path / "t"))
    browser.click(".flames")
    browser.press(Keys.DOWN, Keys.ENTER, "/", "x", Keys.ENTER)
    assert browser.texts(".empty") == ["No samples here."]


def test_a_comparison_gives_the_change(browser, tmp_path):
    base = Trace().sample("main;slower", 500).sample("main;same", 500).write(tmp_path / "base")
    now = Trace().sample("main;slower", 1000).sample("main;same", 490).sample("main;added", 300)
    analyze("-f", "flamegraph", "--base", base, "-o", tmp_path / "change.svg",
            now.write(tmp_path / "now"))
    browser.open(tmp_path / "change.svg")
    for name, change in [("slower", ["+500 ms", "+100.0%"]), ("added", ["+300 ms", "new"]),
                         ("same", ["−10.0 ms", "within sampling error"])]:
        browser.hover(".frame", name)
        assert tooltip(browser)[-2:] == change


def test_back_and_a_reload_restore_the_view(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"))
    whole = shares(browser)
    browser.click(".frame", "parse")
    zoomed = shares(browser)
    browser.click("button", "Inverted")
    browser.press("/", "copy")
    inverted = shares(browser)
    browser.driver.refresh()
    browser.settle()
    assert shares(browser) == inverted and browser.texts(".found")[0].startswith("15.0%")
    for earlier in zoomed, whole:
        browser.driver.back()
        browser.wait_for(lambda: shares(browser) == earlier)
    assert browser.element(".search input").get_property("value") == ""
    assert browser.texts(".found") == [""]


def test_a_double_click_stays_on_its_frame(browser, show):
    show("-", input="".join(f"{''.join(f'{side}{depth};' for depth in range(length))}end 1\n"
                            for side, length in [("a", 22), ("b", 200)]))
    top = "[...document.querySelectorAll('.frame')].find((each) => each.textContent == 'a19')" \
          ".getBoundingClientRect().top"
    before = browser.evaluate(top)
    browser.actions().double_click(browser.element(".frame", "a19")).perform()
    assert browser.evaluate(top) == before and browser.texts(".frame.above")[-1] == "a18"
    browser.click("button", "Reset zoom")
    assert browser.evaluate("document.activeElement.className") == "flames"


def test_search_counts_and_visits_its_matches(browser, show):
    show("-", input="main;big 9000\nmain;a;needle 3\nmain;b;needle 2\nmain;c 1\n")
    browser.press("/", "needle ")
    assert browser.texts(".found")[0].endswith("2 matches") and len(browser.texts(".mark")) == 1
    for place, caller in ("1 of 2", "a"), ("2 of 2", "b"), ("1 of 2", "a"):
        browser.press(Keys.ENTER)
        assert browser.texts(".found")[0].endswith(place)
        assert browser.texts(".frame") == ["all", "main", caller, "needle"]
    assert browser.evaluate("[...document.querySelectorAll('.above')]"
                            ".map((frame) => getComputedStyle(frame).opacity)") == ["1"] * 3
    browser.click("button", "‹")
    assert browser.texts(".found")[0].endswith("2 of 2")


def test_a_narrow_frame_keeps_the_end_of_its_name(browser, show):
    show("-", input="main 88\norg.example.shop.very.long.package.Basket.total 12\n")
    assert re.fullmatch(r"…(\w+\.)*Basket.total", browser.texts(".frame")[-1])


@pytest.mark.parametrize("name", ["flame.svg", "report.html"])
def test_on_a_phone(chromium, tmp_path, name):
    analyze("--output", tmp_path / name, phased_trace(tmp_path / "t"))
    chromium.open(tmp_path / name, size=(390, 1000), phone=True)
    assert chromium.evaluate("innerWidth") == 390
    chromium.tap(".frame", "parse")
    chromium.wait_for(lambda: chromium.texts(".frame.above") == ["all", "main"])
    assert tooltip(chromium)[0] == "app.c:parse" and "600 ms" in tooltip(chromium)
