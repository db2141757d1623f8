"""eprof, fprof and cprof, with Erlang/OTP as the judge."""
import json
import re
from pathlib import Path

from support.programs import require, run
from support.traces import (BEAM, CALLERS, CALLS, MILLISECOND, WALL, Frame, Trace, analyze)

ESCRIPT = Path(__file__).with_name("otp.escript")


def otp(*arguments):
    return run(require("escript"), ESCRIPT, *arguments, encoding="utf-8").stdout


def consult(tmp_path, *arguments):
    """The terms of the fprof report as file:consult/1 reads them; tuples become lists."""
    analyze("-f", "fprof", "-o", tmp_path / "fprof", *arguments)
    return json.loads(otp("consult", tmp_path / "fprof"))


def paragraphs(terms):
    """{function: (callers, [CNT, ACC, OWN], callees)}, without modules and arities."""
    def rows(entries):
        return {name if isinstance(name, str) else name[1]: rest for name, *rest in entries}

    return {name: (rows(callers), figures, rows(callees))
            for callers, middle, callees in (term for term in terms if len(term) == 3)
            for name, figures in rows([middle]).items()}


def test_eprof_prints_the_same_bytes_as_otp(tmp_path):
    expected = otp("eprof").split("\n")
    expected = expected[[line.startswith("FUNCTION") for line in expected].index(True):]
    trace = Trace(CALLS)
    for line in expected[2:-3]:
        module, name, calls, time = re.match(r"(\w+):'?(.*?)'?(?=/)\S+ +(\d+) +\S+ +(\d+)",
                                             line).groups()
        function = Frame(name + re.search(r"/\d+ ", line)[0].strip(), module, kind=BEAM)
        trace.sample([function], weight=int(time) * 1000).calls(function, int(calls))

    ours = analyze(trace.write(tmp_path / "t.trace"), "-f", "eprof").stdout.split("\n")
    assert len(ours) > 8 and ours[:2] == expected[:2] and ours[-3:] == expected[-3:]

    # Rows of equal time may swap. An exact half goes to the even digit in C, and up in Erlang.
    def rows(lines):
        return sorted(re.sub(r"(?<=\.[16])3\b", "2", line) for line in lines)

    assert rows(ours) == rows(expected)
    times = [int(line.split()[3]) for line in ours[2:-3]]
    assert times == sorted(times)


def test_eprof_never_passes_samples_off_as_calls(tmp_path):
    path = Trace().sample("main;a", 3).sample("main;b", 1).write(tmp_path / "t.trace")
    assert analyze(path, "-f", "eprof").stdout == (
        "FUNCTION  CALLS        %  TIME  [uS / CALLS]\n"
        "--------  -----  -------  ----  [----------]\n"
        "app.c:b       -    25.00  1000  [         -]\n"
        "app.c:a       -    75.00  3000  [         -]\n"
        "--------  -----  -------  ----  [----------]\n"
        "Total:        -  100.00%  4000  [         -]\n")


def test_eprof_sorts_limits_and_groups(shares):
    def rows(*flags):
        lines = analyze(shares, "-f", "eprof", *flags).stdout.split("\n")
        return [line.split()[:4] for line in lines if re.match(r"\S+:", line)]

    assert rows("--sort", "calls", "--limit", "2") == [["app.c:medium", "30", "30.00", "300000"],
                                                       ["app.c:small", "4000", "10.00", "100000"],
                                                       ["Total:", "4080", "100.00%", "1000000"]]
    assert rows("--group", "process")[:3] == [["app.c:right", "10", "0.00", "0"],
                                              ["app.c:medium", "30", "100.00", "300000"],
                                              ["Total:", "40", "100.00%", "300000"]]
    assert ("\n****** Process child (pid 200)    -- 30.00 % of profiled time *** \nFUNCTION"
            in analyze(shares, "-f", "eprof", "--group", "process").stdout)


def test_fprof_has_the_shape_and_the_counts_of_otps(tmp_path):
    otp("fprof", tmp_path / "theirs")
    theirs = json.loads(otp("consult", tmp_path / "theirs"))
    trace = Trace(CALLS | CALLERS).sample([Frame("seq/2", "lists", kind=BEAM)])
    called = [term for term in theirs if len(term) == 3 and term[1][0][0] == "lists"]

    def frame(name):
        return Frame(f"{name[1]}/{name[2]}", name[0], kind=BEAM)

    for callers, (name, count, *_), _ in called:
        trace.calls(frame(name), count)
        for caller, count, *_ in callers:
            trace.calls(frame(name), count, frame(caller))

    ours = consult(tmp_path, trace.write(tmp_path / "t.trace"))
    assert ours[0] == theirs[0]
    assert ours[1][0][0] == theirs[1][0][0] == "totals"
    assert ours[2][0][2] == theirs[2][0][2] == "undefined"
    assert len(called) >= 2
    for callers, middle, _ in called:
        [paragraph] = [term for term in ours if len(term) == 3 and term[1][0] == middle[0]]
        assert paragraph[1][1] == middle[1]
        assert (sorted(row[:2] for row in paragraph[0] if row[1])
                == sorted(row[:2] for row in callers))

    def columns(path):
        line = next(line for line in path.read_text().split("\n") if "{ {lists,seq,2}" in line)
        return re.sub(r"[\d.]", " ", line)

    assert columns(tmp_path / "fprof") == columns(tmp_path / "theirs")


def test_fprof_recursion_waiting_and_garbage_collection(tmp_path):
    trace = Trace(WALL | CALLS | CALLERS).sample("main;f;f;g;f", 10).sample("main;g", 5)
    trace.sample("main;g;[garbage collection]", 2).sample("main;g", 1, weight=30 * MILLISECOND,
                                                          waiting=True)
    trace.calls("f", 9).calls("f", 1, "main").calls("f", 4, "f").calls("f", 3, "g")
    terms = consult(tmp_path, trace.write(tmp_path / "t.trace"))
    found = paragraphs(terms)
    assert terms[1] == [["totals", 9, 47.0, 17.0]]
    assert list(found) == ["g", "main", "suspend", "f", "garbage_collect", "undefined"]
    assert found["f"][:2] == ({"main": [1, 10, 0], "f": [4, 0, 0], "g": [3, 0, 10],
                               "undefined": [1, 0, 0]}, [9, 10, 10])
    assert found["g"][1:] == ([0, 47, 5], {"suspend": [0, 30, 0], "garbage_collect": [0, 2, 2],
                                           "f": [3, 0, 10]})
    assert found["suspend"] == ({"g": [0, 30, 0]}, [0, 30, 0], {})


def test_fprof_says_what_cnt_means(tmp_path):
    plain = Trace().sample("main;f").write(tmp_path / "plain.trace")
    counted = Trace(CALLS).sample("main;f").calls("f", 7).write(tmp_path / "counted.trace")
    assert "%% CNT is 0 throughout" in analyze(plain, "-f", "fprof").stdout
    assert "The edges were not counted" in analyze(counted, "-f", "fprof").stdout
    assert paragraphs(consult(tmp_path, counted))["f"][:2] == ({"main": [0, 1, 1]}, [7, 1, 1])


def test_fprof_has_a_process_for_each_group(tmp_path, shares):
    terms = consult(tmp_path, shares, "--group", "process")
    assert [term[0] for term in terms[2:] if len(term) == 1] == [
        [list(b"app (pid 100)"), 4040, "undefined", 700],
        [list(b"child (pid 200)"), 40, "undefined", 300]]


def test_any_name_is_a_distinct_atom(tmp_path):
    names = ["end", "Upper", "it's", "back\\", '"', "a\nb.", "%% coding: latin-1", "形態素", b"\xff",
             "\\xff", "語" * 255, "語" * 300 + "a", "語" * 300 + "b", "suspend"]
    trace = Trace(target='"\n}. coding: latin-1')
    for name in names:
        trace.sample([Frame(name, name)])
    trace.sample([Frame("end", "end", "/lib/other.so")])
    terms = consult(tmp_path, trace.write(tmp_path / "t.trace"))
    functions = [tuple(term[1][0]) for term in terms[3:-1]]
    assert len(set(functions)) == len(names) + 1
    assert {(name, name, 0) for name in ("it's", "back\\", "形態素", "語" * 255)} < set(functions)


def test_cprof(tmp_path):
    trace = Trace(CALLS).sample("main").calls("lattice.c:connect_node", 7056792)
    trace.calls("lattice.c:connection_cost", 55196711).calls("trie.c:step", 60000000)
    trace.calls("trie.c:next", 5).cover("trie.c:next", inlined=True)
    trace.cover("trie.c:idle").cover("trie.c:inner", inlined=True)
    trace.cover("trie.c:tiny", False, reason="shorter than a jump")
    trace.cover("trie.c:small", False, reason="shorter than a jump")
    trace.cover("start.S:_start", False, reason="not called")
    path = trace.write(tmp_path / "t.trace")
    assert analyze(path, "-f", "cprof").stdout == (
        "--- lattice.c (62253503 calls) ---\n"
        "  connection_cost: 55196711\n"
        "  connect_node: 7056792\n"
        "--- trie.c (60000005 calls) ---\n"
        "  step: 60000000\n"
        "  next: 5 (and inlined calls, not counted)\n"
        "\nNot counted (inlined calls; there were no others): 1 function: trie.c:inner\n"
        "\nNot counted (not called): 1 function: start.S:_start\n"
        "\nNot counted (shorter than a jump): 2 functions: trie.c:small, trie.c:tiny\n")
    assert analyze(path, "-f", "cprof", "--limit", "1").stdout == (
        "--- trie.c (60000005 calls) ---\n  step: 60000000\n")
    assert "Some calls of trie.c:next are missing" in analyze(path, "-f", "eprof").stderr


def test_cprof_without_counts_names_the_flag(tmp_path):
    path = Trace().sample("main").write(tmp_path / "t.trace")
    assert "kiri-sampled --calls" in analyze(path, "-f", "cprof", status=1).stderr
    assert "kiri-sampled --calls" in analyze(path, "--sort", "calls", status=1).stderr
