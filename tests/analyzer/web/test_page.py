"""The HTML report in a browser."""
import functools
import random
import re

import pytest
from selenium.webdriver import Keys

from support.known_profiles import (awkward_trace, contended_trace, memory_trace, phased_trace,
                                    random_trace, stalled_trace)
from support.traces import CALLS, Frame, Thread, Trace, analyze

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]


@pytest.fixture
def show(browser, tmp_path):
    return functools.partial(show_in, browser, tmp_path)


def show_in(browser, folder, *arguments, input="", fragment="#code=all", **view):
    analyze("--format", "html", "--output", folder / "report.html", *arguments, input=input)
    browser.open(folder / "report.html", fragment, **view)


def table(browser):
    """{name: [module, own, share, total, share, ...]}, in the order shown."""
    return {name: cells for name, *cells in browser.rows(".functions tbody tr")}


def own_times(browser):
    return {name: cells[1] for name, cells in table(browser).items() if cells[1] != "0"}


def milliseconds(text):
    return 0 if text == "0" else float(text.removesuffix(" ms"))


def test_figures_equal_the_truth(browser, show, tmp_path):
    truth = random_trace(tmp_path / "t", seed=1)
    show(tmp_path / "t")
    shown = {name: (milliseconds(cells[1]), milliseconds(cells[3]))
             for name, cells in table(browser).items()}
    assert shown == truth
    assert list(shown.values()) == sorted(truth.values(), reverse=True)


def test_summary(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"))
    assert dict(browser.rows(".headline .facts div")) == {
        "Duration": "1.00 s", "CPU time": "1.25 s", "Waiting": "750 ms", "Samples": "1,251",
        "Lost": "7", "Truncated": "1.0%", "Unnamed": "0%"}
    show(tmp_path / "t", "--focus", "parse")
    assert "--focus 'parse'" in browser.texts(".heading")[0]


def test_without_scripts(chromium, tmp_path):
    show_in(chromium, tmp_path, phased_trace(tmp_path / "t"), scripts=False)
    assert "7 samples were lost" in chromium.element("noscript").text


def test_another_metric_has_its_own_unit(browser, show, tmp_path):
    show(memory_trace(tmp_path / "t"), "--metric", "allocated")
    assert dict(browser.rows(".headline .facts div"))["allocated bytes"] == "40.0 MiB"
    assert table(browser)["churn"][1:] == ["30.0 MiB", "75.0%"] * 2 + ["60", "512.0 KiB"]
    browser.element(".lane:nth-child(2) button").click()
    assert own_times(browser) == {"leak": "10.0 MiB"}
    show(tmp_path / "t", "--metric", "live")
    assert own_times(browser) == {"leak": "10.0 MiB"} and not browser.texts(".timeline")


def test_folded_input_has_no_times_and_no_losses(browser, show):
    show("-", input="main;a 1500\nmain;b 500\n")
    facts = dict(browser.rows(".headline .facts div"))
    assert facts["Count"] == "2,000" and "Lost" not in facts and not browser.texts(".timeline")
    assert table(browser)["a"] == ["1,500", "75.0%", "1,500", "75.0%"]


def test_sorting_filtering_and_neighbours(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"))
    assert table(browser)["copy"][-2:] == ["3,000", "100 µs"]
    assert table(browser)["print"][-2:] == ["–", "–"]
    browser.click("th button", "Calls")
    assert list(table(browser))[:3] == ["copy", "never_sampled", "parse"]
    browser.click("th button", "Calls")
    assert list(table(browser))[:3] == ["parse", "never_sampled", "copy"]

    browser.click(".functions td", "copy")
    assert browser.rows(".callers li") == [["parse", "1,000×", "200 ms", "66.7%"],
                                           ["print", "2,000×", "100 ms", "33.3%"]]
    browser.click(".callers .name", "print")
    assert "not counted: shorter than a jump" in browser.texts(".details")[0]
    assert browser.texts(".callers .name") == ["main", "[truncated]"]
    assert browser.texts(".callees .name") == ["copy"]
    browser.click("button", "Show in the flame graph")
    assert browser.texts(".frame") == ["all", "main", "print", "copy"]
    browser.click(".frame", "main")
    assert browser.texts(".details h2") == ["main"]

    browser.element(".functions input").send_keys("LIBC")
    assert list(table(browser)) == ["copy"]


def test_timeline(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"))
    whole = table(browser)
    track = browser.element(".track")
    width = track.size["width"]
    browser.actions().move_to_element_with_offset(track, -width * 0.2, 0).click_and_hold() \
        .move_to_element(track).release().perform()
    start, end, _ = map(float, re.findall(r"[\d.]+", browser.texts(".timeline [role=status]")[0]))
    assert (start, end) == pytest.approx((0.3, 0.5), abs=0.01)
    assert own_times(browser) == dict.fromkeys(["parse", "schedule_[k]"],
                                               f"{1000 * (end - start):.0f} ms")
    assert table(browser)["parse"][-2:] == ["–", "–"]
    assert "print" not in browser.texts(".frame")

    browser.click("button", "Clear selection")
    assert table(browser) == whole
    browser.click(".lane button", "worker101")
    assert own_times(browser) == {"schedule_[k]": "750 ms", "work": "250 ms"}
    browser.click("button", "CPU")
    assert own_times(browser) == {"work": "250 ms"}
    browser.click("button", "Waiting")
    assert own_times(browser) == {"schedule_[k]": "750 ms"}


def test_keyboard_alone(browser, show, tmp_path):
    def tab_to(selector):
        for _ in range(30):
            browser.press(Keys.TAB)
            if browser.evaluate("document.activeElement.matches(arguments[0])", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    show(Trace().sample("main;first", 100).sample("main;second", 90).sample("main;third", 10)
         .write(tmp_path / "t"))
    tab_to(".handle")
    browser.actions().key_down(Keys.SHIFT).send_keys(Keys.RIGHT * 10).key_up(Keys.SHIFT).perform()
    assert own_times(browser) == {"second": "90.0 ms", "third": "10.0 ms"}
    tab_to(".functions tbody tr")
    browser.press(Keys.DOWN, Keys.ENTER)
    assert browser.texts(".frame") == ["all", "main", "third"]
    tab_to(".callers li button")
    browser.press(Keys.ENTER)
    assert browser.texts(".details h2") == ["main"]


def test_names_stay_text_and_distinct(browser, show, tmp_path):
    own = awkward_trace(tmp_path / "t")
    show(tmp_path / "t", "--full-names")
    rows = browser.rows(".functions tbody tr")
    assert {f"{module}:{name}" if name == "twin" else name: milliseconds(time)
            for name, module, time, *_ in rows} == own | {"main": 0}
    assert browser.evaluate("document.title").startswith("</title></script>]]><b>&\\x0a")
    assert not browser.texts("img, b")


def test_one_name_and_module_in_two_objects(browser, show, tmp_path):
    trace = Trace().sample([Frame("f", object="/a.so")], 2).sample([Frame("f", object="/b.so")], 1)
    show(trace.write(tmp_path / "t"))
    assert own_times(browser) == {"f (a.so)": "2.00 ms", "f (b.so)": "1.00 ms"}


def test_themes_and_a_narrow_window(chromium, tmp_path):
    browser, show = chromium, functools.partial(show_in, chromium, tmp_path)
    awkward_trace(tmp_path / "t")
    brightness = {}
    for scheme in ("light", "dark"):
        show(tmp_path / "t", scheme=scheme, size=(420, 800))
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        brightness[scheme] = int(colour.removeprefix("rgb(").split(",")[0])
        assert browser.evaluate("document.documentElement.scrollWidth") <= 420
    assert brightness["dark"] < 64 and brightness["light"] > 192
    show(phased_trace(tmp_path / "t"), size=(420, 800))
    assert browser.element("td.name").size["width"] > 120
    assert browser.evaluate("[...document.querySelectorAll('td .share')]"
                            ".every((share) => share.getBoundingClientRect().right < 420)")


@pytest.mark.parametrize("width", [390, 1100])
def test_a_chosen_row_is_described_in_view(chromium, tmp_path, width):
    show_in(chromium, tmp_path, "-", input="".join(f"f{n} {n}\n" for n in range(1, 90)),
            size=(width, 700))
    chromium.evaluate("document.querySelector('.functions').scrollIntoView()")
    chromium.click(".functions td", "f88")
    assert chromium.texts(".details h2") == ["f88"]
    assert 0 < chromium.evaluate(
        "document.querySelector('.details h2').getBoundingClientRect().bottom") < 700


def test_it_opens_with_my_functions(browser, show, tmp_path):
    sort, start = (Frame(name, "libc.so.6", "/usr/lib/libc.so.6") for name in ("qsort", "start"))
    trace = Trace(CALLS).sample([start, "main", "order", sort], 50)
    trace.sample([start, "main", "order"], 10)
    trace.sample([start, "main", "order", sort, "compare"], 30).sample([start], 10)
    show(trace.calls("order", 6).write(tmp_path / "t"), fragment="")
    assert [(name, cells[-6]) for name, cells in table(browser).items()] == [
        ("order", "60.0 ms"), ("compare", "30.0 ms"), ("[other]", "10.0 ms"), ("main", "0")]
    assert table(browser)["order"][-2:] == ["6", "10.0 ms"]
    assert browser.texts(".frame") == ["all", "main", "[other]", "order", "compare"]
    assert browser.rows(".spent-in li") == [["qsort", "50.0 ms", "55.6%"]]
    browser.click("button", "All code")
    assert list(own_times(browser))[0] == "qsort"


def test_each_function_has_its_lines(browser, show, tmp_path):
    def at(name, line):
        return Frame(name, file="/src/app.c", line=line)

    trace = Trace().sample([at("main", 5), at("work", 21)], 30).sample([at("main", 7)], 10)
    show(trace.sample([at("main", 6), at("work", 22)], 60).write(tmp_path / "t"))
    assert browser.texts(".frame") == ["all", "main", "work"]
    assert browser.rows(".lines li") == [["app.c:22", "60.0 ms", "66.7%"],
                                         ["app.c:21", "30.0 ms", "33.3%"]]
    browser.click(".functions td", "main")
    assert browser.texts(".lines .name") == ["app.c:6", "app.c:5", "app.c:7"]


def test_the_table_follows_the_selection_and_the_address(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"))
    assert table(browser)["work"][5] == "750 ms"
    browser.click(".functions td", "parse")
    browser.click(".lane button", "worker101")
    assert browser.texts(".details h2") == ["schedule_[k]"]
    browser.element(".functions input").send_keys("work ")
    browser.driver.refresh()
    assert list(table(browser)) == ["work"]
    browser.driver.back()
    browser.wait_for(lambda: browser.texts(".details h2") == ["parse"])
    assert browser.element(".functions input").get_property("value") == ""


def test_a_slice_keeps_the_times_of_its_recording(browser, show, tmp_path):
    show(phased_trace(tmp_path / "t"), "--from", "0.5s")
    assert browser.texts(".axis span")[0] == "0.5 s"


def test_many_threads_and_functions_come_in_pages(browser, show, tmp_path):
    trace = Trace()
    for number in range(1, 151):
        trace.sample(f"f{number}", number, Thread(tid=number, name=f"t{number}"))
    show(trace.write(tmp_path / "t"))
    assert browser.rows(".lane button")[:2] == [["t150", "150"], ["t149", "149"]]
    browser.click(".timeline .more")
    assert len(browser.texts(".lane")) == 55
    browser.element(".functions .more").send_keys(Keys.ENTER)
    assert list(table(browser)) == [f"f{number}" for number in range(150, 0, -1)]


@pytest.mark.full
def test_100000_stacks_make_few_elements(browser, show):
    generator = random.Random(1)
    stacks = (";".join(f"f{int(generator.paretovariate(1))}_{depth}" for depth in range(15))
              for _ in range(100000))
    show("-", input="".join(f"{stack};leaf{number} 1\n" for number, stack in enumerate(stacks)))
    assert table(browser)["leaf0"][0] == "1"
    browser.click("button", "Inverted")
    assert browser.texts(".rest") == ["100,000 more"]
    browser.click("button", "Top down")
    assert browser.evaluate("document.querySelectorAll('*').length") < 5000
    browser.press("/", "leaf99999", Keys.ENTER)
    assert browser.texts(".frame")[-1] == "leaf99999"


def test_a_button_switches_the_metric(browser, show, tmp_path):
    show(memory_trace(tmp_path / "t"))
    assert browser.texts(".metrics button") == ["time", "allocated", "live", "page-faults"]
    browser.click(".metrics button", "live")
    browser.wait_for(lambda: browser.texts(".metrics [aria-pressed=true]") == ["live"])
    assert own_times(browser) == {"leak": "10.0 MiB"}


def test_a_wall_trace_leads_with_contention(browser, show, tmp_path):
    show(contended_trace(tmp_path / "t"))
    assert browser.texts("main > section h2")[0] == "Waits"
    assert browser.rows(".waits details[open] tr[tabindex]") == [
        ["400 ms", "51", "300 ms", "lock", "app.c:post", "75% ledger, 1 more", "75% app.c:audit"],
        ["100 ms", "1", "100 ms", "disk", "app.c:save", "-", "-"]]
    assert browser.texts(".waits summary")[2].endswith(": 4.00 s")
    browser.click(".waits td", "app.c:post")
    assert "75.0% woken by thread auditor in app.c:audit < app.c:main" in \
        browser.element(".waits .explained").text
    show(stalled_trace(tmp_path / "t"))
    assert not browser.texts(".waits")


def test_a_click_on_a_stall_selects_it(browser, show, tmp_path):
    show(stalled_trace(tmp_path / "t"))
    length, _, start, thread, function = browser.rows(".stalls tbody tr")[0]
    assert (length, start, thread, function) == ("120 ms", "1.500 s", "app 100", "app.c:keys")
    browser.click(".stalls td", "app.c:keys")
    times = own_times(browser)
    assert (times.pop("match"), times.pop("next")) == ("60.0 ms", "60.0 ms")
    assert sum(map(milliseconds, times.values())) <= 20, "at most one more step at each end"
