"""-f callers, -f source, and what -f tree folds."""
import os

from support.traces import CALLERS, CALLS, SECOND, START, Frame, Trace, analyze

SORT = Frame("sort", "libc.so.6", "/usr/lib/libc.so.6")


def paragraphs(*arguments, **options):
    return [[" ".join(line.split()) for line in part.splitlines()]
            for part in analyze(*arguments, **options).stdout.split("\n\n")[1:] if part]


def test_callers(tmp_path):
    trace = Trace(CALLS | CALLERS).sample("main;left;walk", 600).sample("main;right;walk;step", 195)
    trace.sample("main;right;walk;step;walk", 200).sample("main;left;walk;rare", 5)
    trace.calls("walk", 30).calls("walk", 10, "left").calls("walk", 5, "right")
    path = trace.calls("walk", 15, "step").write(tmp_path / "t")
    everything = paragraphs(path, "-f", "callers")
    assert everything[1] == ["60.5% 60.0% 605 ms 10 from app.c:left",
                             "39.5% 0.0% 395 ms 5 from app.c:right",
                             "20.0% 20.0% 200 ms 15 from app.c:step",
                             "100.0% 80.0% 1.00 s 30 app.c:walk",
                             "39.5% 19.5% 395 ms - to app.c:step", "to [1 smaller]"]
    assert len(everything) == 6 and "1 more function" in everything[-1][-1]
    assert "0.5% 0.5% 5.00 ms - to app.c:rare" in paragraphs(path, "-f", "callers", "--limit=0")[1]
    assert paragraphs(path, "-f", "callers", "--focus", "right")[1:] == [[
        "100.0% 0.0% 395 ms from app.c:main", "100.0% 0.0% 395 ms app.c:right",
        "100.0% 0.0% 395 ms to app.c:walk"]]


def test_source(tmp_path):
    source = tmp_path / "src/app.c"
    source.parent.mkdir()
    source.write_bytes(b"\xef\xbb\xbf" + b"".join(b"\tline %d\x1b\r\n" % n for n in range(1, 41)))
    os.utime(source, (0, START // SECOND - 1))

    def at(name, declared, line):
        return Frame(name, file=str(source), declared=declared, line=line)

    trace = Trace().sample([at("main", 1, 2), at("rank", 10, 11), SORT], 70)
    trace.sample([at("main", 1, 2), at("rank", 10, 30)], 10).sample([at("main", 1, 2)], 20)
    path = trace.write(tmp_path / "t")

    def lines(first, last):
        return [f"{number} line {number}\\x1b" for number in range(first, last + 1)]

    rank, main = paragraphs(path, "-f", "source")
    assert rank == ["app.c:rank", str(source), "OWN TOTAL TOTAL TIME LINE TEXT", *lines(10, 10),
                    "70.0% 70.0 ms 11 line 11\\x1b", *lines(12, 14), "...", *lines(27, 29),
                    "10.0% 10.0% 10.0 ms 30 line 30\\x1b", *lines(31, 31)]
    assert main[3:5] == [*lines(1, 1), "20.0% 100.0% 100 ms 2 line 2\\x1b"]
    assert [part[0] for part in paragraphs(path, "-f", "source", "--focus", "main")] == [main[0]]

    source.touch()
    assert "is newer than the recording" in analyze(path, "-f", "source").stdout
    source.parent.rename(tmp_path / "moved")
    gone = paragraphs(path, "-f", "source")[0]
    assert "cannot be read" in gone[1]
    assert gone[3:] == ["70.0% 70.0 ms 11", "10.0% 10.0% 10.0 ms 30"]
    assert "line 30" in analyze(path, "-f", "source", "--source-root", tmp_path / "moved").stdout


def test_source_without_lines_says_how_to_get_them(shares):
    text = analyze(shares, "-f", "source").stdout
    assert "app.c:large\n60.0% in all has no line" in text and "build with -g" in text


def test_tree_folds_small_foreign_branches(tmp_path):
    trace = Trace().sample(["main", SORT], 700)
    trace.sample(["main", SORT._replace(name="rare"), "cb"], 2)
    for index in range(298):
        trace.sample(["main", SORT, SORT._replace(name=f"part{index}")])
    rows = paragraphs(trace.write(tmp_path / "t"), "-f", "tree")[-1]
    assert [(row.split()[0], row.split()[-1]) for row in rows[:-1]] == [
        ("main", "100.0"), ("sort", "99.8"), ("[298", "29.8"), ("rare", "0.2"), ("cb", "0.2")]
    assert len(paragraphs(tmp_path / "t", "-f", "tree", "--limit", "0")[-1]) == 302
