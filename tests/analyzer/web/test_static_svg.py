"""The SVG file as an image viewer sees it: XML, with no scripts."""
from xml.etree import ElementTree

import pytest

from support.known_profiles import awkward_trace, phased_trace
from support.traces import Trace, analyze

NAMESPACES = {"": "http://www.w3.org/2000/svg"}


def picture(*arguments, **options):
    return ElementTree.fromstring(analyze("--format", "flamegraph", *arguments, **options).stdout)


def boxes(root):
    """{label: the attributes of its rectangle}"""
    return {group.find("title", NAMESPACES).text.rsplit(" (", 1)[0]:
            group.find("rect", NAMESPACES).attrib for group in root.iterfind("g/g", NAMESPACES)}


def words(root):
    return "".join(text.text for text in root.iterfind(".//text", NAMESPACES))


def hue(box):
    red, _, blue = bytes.fromhex(box["fill"][1:])
    return "red" if red > blue + 30 else "blue" if blue > red + 30 else "grey"


def test_widths_follow_time_and_colours_follow_modules(tmp_path):
    trace = Trace().sample("main;a", 10).sample("main;lib.c:b", 60).sample("main", 30)
    found = boxes(picture(trace.write(tmp_path / "t")))
    main, a, b = found["app.c:main"], found["app.c:a"], found["lib.c:b"]
    assert [float(box["width"]) / float(main["width"]) for box in (a, b)] \
        == pytest.approx([0.1, 0.6], abs=0.002)
    assert main["x"] == b["x"] and float(b["x"]) + float(b["width"]) < float(a["x"])
    assert int(main["y"]) < int(a["y"]) == int(b["y"])
    assert main["fill"] == a["fill"] != b["fill"]

    by_name = boxes(picture("--sort", "name", tmp_path / "t"))
    assert float(by_name["app.c:a"]["x"]) < float(by_name["lib.c:b"]["x"])


def test_says_what_was_lost_and_hatches_waiting(tmp_path):
    root = picture(phased_trace(tmp_path / "t"))
    assert "7 samples were lost" in words(root) and "1.0% truncated" in words(root)
    [(box, hatch)] = [group.findall("rect", NAMESPACES)
                      for group in root.iterfind("g/g", NAMESPACES)
                      if group.findtext("text", namespaces=NAMESPACES) == "work"]
    assert float(hatch.get("width")) / float(box.get("width")) == pytest.approx(0.75, abs=0.01)


def test_names_stay_text_and_distinct(tmp_path):
    names = awkward_trace(tmp_path / "t")
    root = picture(tmp_path / "t", "--full-names")
    module = "</title></script>]]><b>&\\x0a:"
    assert {label.removeprefix(module) for label in boxes(root)} == {"all", "app.c:main", *names}
    assert len(root.findall(".//script", NAMESPACES)) == 3


def test_a_long_name_loses_its_outer_namespaces_first():
    root = picture("-", input="main 90\nmain;outer::inner<a::b>::Lattice::insert 10\n")
    assert words(root).endswith("main…Lattice::insert")


def test_a_deep_stack_is_cut_and_says_so():
    root = picture("-", input=";".join(f"f{depth}" for depth in range(20000)) + " 1\n")
    assert len(boxes(root)) == 201 and int(root.get("height")) < 4000
    assert "20,000 frames deep" in words(root)


def test_narrow_frames_are_not_taken_for_own_time():
    root = picture("-", input="".join(f"main;f{number} 1\n" for number in range(5000)))
    assert set(boxes(root)) == {"all", "main"}
    assert root.findall("g/rect", NAMESPACES)[-1].get("width") == boxes(root)["main"]["width"]


def test_a_comparison_is_red_and_blue(tmp_path):
    base = Trace().sample("main;slower", 500).sample("main;faster", 1000).sample("main;same", 500)
    now = Trace().sample("main;slower", 1100).sample("main;faster", 500).sample("main;same", 510)
    base.sample("main;gone", 100)
    root = picture("--base", base.write(tmp_path / "base"), now.write(tmp_path / "now"))
    assert {name: hue(boxes(root)[f"app.c:{name}"]) for name in ("slower", "faster", "same")} \
        == {"slower": "red", "faster": "blue", "same": "grey"}
    assert "100 ms of the base (4.8%) was in stacks that are gone" in words(root)


def test_changes_show_where_sampling_error_is_unknown(tmp_path):
    (tmp_path / "base").write_text("a 100\nb 100\n")
    root = picture("--unit", "ms", "--base", tmp_path / "base", "-", input="a 150\nb 100\n")
    assert (hue(boxes(root)["a"]), hue(boxes(root)["b"])) == ("red", "grey")
    assert "any colour may be sampling error" in words(root)


def test_no_samples(tmp_path):
    assert "No samples here" in words(picture(Trace().write(tmp_path / "t")))
