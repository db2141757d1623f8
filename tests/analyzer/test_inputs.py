"""Traces, folders and folded stacks, whole, damaged or hostile."""
import random
import resource
import shutil

import pytest

from support.fuzzing import fuzz
from support.traces import (CALLS, FORMATS, MILLISECOND, SECOND, START, WALL, Frame, Thread,
                            Trace, analyze, by_name, folded, profile)

pytestmark = pytest.mark.slow


def test_inputs_are_summed_by_time(tmp_path):
    fast = Trace(frequency=1000).sample("main;a", 100).write(tmp_path / "fast.trace")
    slow = Trace(frequency=100, host="other").sample("main;b", 10).write(tmp_path / "slow.trace")
    (tmp_path / "next.partial").write_text("not read")
    assert folded(fast, slow) == folded(tmp_path) == {"main;a": 100, "main;b": 100}
    assert "app (pid 100 on other);main;b" in folded(tmp_path, "--group", "process")


def test_a_repeated_input_counts_once(tmp_path, shares):
    copy = shutil.copy(shares, tmp_path / "copy.trace")
    (tmp_path / "cut.trace").write_bytes(shares.read_bytes()[:-5])
    summary = profile(tmp_path, shares, shares, copy)["summary"]
    assert summary["recorded"]["samples"] == 1000
    assert "repeats" in summary["warnings"][0]

    (tmp_path / "stacks").write_text("a 1\n")
    assert folded(tmp_path / "stacks", tmp_path / "stacks") == {"a": 1}


def test_rotated_parts_share_one_clock_and_a_gap_is_named(tmp_path):
    for part in 0, 1, 3:
        trace = Trace(recording=5, part=part, start=START + part * SECOND).sample(f"f{part}", 999)
        trace.at(SECOND).write(tmp_path / f"{9 - part}.trace")
    assert folded(tmp_path, "--from", "1s") == {"f1": 999, "f3": 999}
    assert "missing between" in profile(tmp_path)["summary"]["warnings"][0]


def test_a_folder_may_have_more_files_than_can_be_open(tmp_path):
    for index in range(24):
        Trace().sample("f").write(tmp_path / f"{index}.trace")
    (tmp_path / "empty.trace").touch()
    result = analyze(tmp_path, "-f", "folded",
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16)))
    assert result.stdout == "f 24\n"
    assert "Skipped an input" in result.stderr and "empty.trace" in result.stderr


def test_calls_of_only_some_inputs_are_not_passed_off_as_all(tmp_path):
    counted = Trace(CALLS).sample("f").calls("f", 5).write(tmp_path / "a.trace")
    plain = Trace().sample("f").write(tmp_path / "b.trace")
    narrow = Trace(CALLS).sample("f").calls("g", 1).write(tmp_path / "c.trace")
    assert by_name(profile(counted, plain))["f"]["calls"] is None
    assert by_name(profile(counted, narrow))["f"]["partly_counted"]
    assert not by_name(profile(counted))["f"]["partly_counted"]


def test_default_input(tmp_path, shares):
    assert "cannot open kiri.trace: No such file" in analyze(cwd=tmp_path, status=1).stderr
    assert folded(cwd=tmp_path, input="a 1\n") == {"a": 1}
    shutil.copy(shares, tmp_path / "kiri.trace")
    assert folded(cwd=tmp_path) == folded(shares)
    assert "add -" in analyze(cwd=tmp_path, input="a 1\n").stderr


def test_a_trace_on_a_pipe(shares):
    piped = analyze("-", "-f", "folded", input=shares.read_bytes(), text=False)
    assert piped.stdout.decode() == analyze(shares, "-f", "folded").stdout


@pytest.mark.parametrize("text", [
    "(root);a b 3\n(root);c 4\n",
    "\ufeff(root);a b 3\r\n(root);c 4\r\n",
    "(root);a b 3\r(root);c 4",
    "# made by hand\n\n  (root); a b \t3  \n\n(root);c; 1\n(root);c\t3.0\n(root);d 0\n\n",
])
def test_folded_stacks_as_people_save_them(text):
    assert folded("-", input=text) == {"(root);a b": 3, "(root);c": 4}


@pytest.mark.parametrize("content, message", [
    (b"", "it is empty"),
    (b"\n\n", "it is empty"),
    (b"PERFILE2h\0\0\0", "perf.data"),
    ("a 1\n".encode("utf-16"), "UTF-16"),
    (b"(\xb5/\xfd junk", "damaged"),
    (b"a 1\nb\n", "line 2 ends in 'b'"),
    (b"a 1\nb -1\n", "line 2 ends in '-1'"),
    (b"a 1\nb 1,000\n", "line 2 ends in '1,000'"),
    (b"a 1.000\n", "--unit"),
    (b"a 0.5\n", "--unit"),
    (b"a 99999999999999999999\n", "too large"),
    (b"a 4000000000000000000\n" * 2, "more than 2^62"),
])
def test_bad_input_is_refused(tmp_path, content, message):
    (tmp_path / "input").write_bytes(content)
    result = analyze(tmp_path / "input", status=1)
    assert message in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


@pytest.mark.full
def test_the_folded_parser_survives_fuzzing(tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    (corpus / "samples").write_text("\ufeff# note\r\na b;read_[k] 3\r\n[truncated];x+0x1\t4.0\n")
    (corpus / "times").write_text("\\x23a\\x3b;形態素; 1.5\n 20\n")
    (corpus / "differential").write_text("a;b 1 2 3\nc 0\t4\n")
    fuzz(corpus, ["tests/analyzer/folded_fuzz.c", "analyzer/input/folded.c",
                  "analyzer/model/**/*.c",
                  "analyzer/input/imported.c", "analyzer/input/text_lines.c",
                  "analyzer/report/export/folded*.c", "lib/base/*.c", "lib/origin/*.c"],
         "-lutf8proc")


def test_folded_stacks_get_no_invented_unit(shares):
    text = "main;a 1500\nmain;read_[k] 500\n"
    assert profile("-", input=text)["unit"] == "samples"
    assert by_name(profile("-", input=text))["read"]["kind"] == "kernel"
    assert "COUNT" in analyze("-", "-f", "eprof", input=text).stdout
    assert "SAMPLES" in analyze("-", "-f", "eprof", "--unit", "samples", input=text).stdout
    assert "not milliseconds" in analyze("-", "-f", "fprof", input=text).stdout
    for flags in [shares], ["--base", shares], ["--per=2"]:
        assert "--unit" in analyze("-", *flags, input=text, status=1).stderr
    for flags in "--from=1", "--pid=1", "--group=thread", "--format=rows", "--format=cprof":
        assert "folded stacks" in analyze("-", flags, input=text, status=1).stderr

    own = by_name(profile("-", "--unit", "us", input=text))["a"]["own"]
    assert (own["time"], own["samples"], own["interval"]) == (1.5 * MILLISECOND, None, None)
    assert folded("-", "--unit", "us", input=text) == {"main;a": 1500, "main;read_[k]": 500}


def seconds_of_samples(path, resets):
    trace = Trace()
    for second in range(4):
        trace.sample(f"main;f{second}", 1000)
        trace.reset() if resets else trace.flush()
    return trace.write(path).read_bytes()


def test_a_cut_trace_gives_its_whole_frames_and_a_warning(tmp_path):
    content = seconds_of_samples(tmp_path / "t.trace", resets=False)
    seen = set()
    for size in range(len(content) // 4, len(content), 29):
        (tmp_path / "t.trace").write_bytes(content[:size])
        result = analyze(tmp_path / "t.trace", "-f", "folded")
        seen.add(result.stdout)
        assert "is unfinished" in result.stderr
    assert seen - {""} == {"".join(f"main;f{i} 1000\n" for i in range(n)) for n in range(1, 5)}


def test_damage_in_the_middle_says_what_was_lost(tmp_path):
    content = bytearray(seconds_of_samples(tmp_path / "t.trace", resets=True))
    frames = [at for at in range(len(content)) if content.startswith(b"\x28\xb5\x2f\xfd", at)]
    content[frames[2] + 20] ^= 0xff
    (tmp_path / "t.trace").write_bytes(content)
    assert folded(tmp_path / "t.trace") == {f"main;f{second}": 1000 for second in (0, 2, 3)}
    summary = profile(tmp_path / "t.trace")["summary"]
    assert (summary["lost"], summary["damaged_inputs"]) == (1000, 1)
    assert "from 1.00 s to 2.00 s is lost (1,000 samples)" in summary["warnings"][0]


def test_deep_recursion_needs_no_stack_of_ours(tmp_path):
    depth = 20000
    trace = Trace(CALLS | WALL).sample(["main"] + ["even", "odd"] * (depth // 2), 7).calls("odd", 1)
    path = trace.table("t", [("", 0, 1, 1)]).write(tmp_path / "t.trace")
    for name in FORMATS:
        analyze(path, "-f", name, text=False,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, (2**18, 2**18)))
    assert by_name(profile(path))["even"]["total"]["samples"] == 7
    assert [stack.count(";") for stack in folded(path)] == [depth]


@pytest.mark.parametrize("seed", range(2))
def test_absurd_figures_never_crash(tmp_path, seed):
    chance = random.Random(seed)

    def figure():
        return chance.choice([0, 1, 2**32 - 1, 2**56, 2**58])

    trace = Trace(features=31, start=chance.choice([0, 2**63 - 1]), frequency=10**9)
    for _ in range(12):
        trace.at(figure()).sample([Frame(chance.choice(["", "a"]), kind=chance.randrange(7))],
                                  thread=Thread(chance.randrange(2), 0, "", ""), weight=figure(),
                                  waiting=chance.random() < 0.5)
        trace.calls("a", figure() // 8, chance.choice([None, "a"]), figure(), figure())
        trace.loss(chance.randrange(5), figure()).table("t", [("", 0, figure(), figure())])
    path = trace.write(tmp_path / "t.trace")
    for name in FORMATS:
        result = analyze(path, "-f", name, status=None, text=False)
        assert result.returncode == 0 or result.stderr.startswith(b"kiri-analyze: cannot")


@pytest.mark.unsanitized
def test_a_small_trace_of_too_many_frames_is_refused_quickly(tmp_path):
    trace = Trace()
    inlined = trace.location(["real"] + [Frame("inlined", inlined=True)] * 999)
    path = trace.sample_chain(inlined, 100000).write(tmp_path / "t.trace")
    assert path.stat().st_size < 2**20

    result = analyze(path, status=1,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)))
    assert "past the limit of 8,000,000 distinct frames" in result.stderr


@pytest.mark.unsanitized
def test_a_small_trace_that_repeats_long_names_is_refused(tmp_path):
    trace = Trace(host="h" * 60000)
    for _ in range(150000):
        trace.calls("f", 1, "main")
    path = trace.write(tmp_path / "t.trace")
    assert "far more often than any recording" in analyze(path, status=1).stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", ["top", "rows", "html"])
def test_memory_follows_stacks_not_samples(tmp_path, name):
    path = Trace().sample("main;a", 2000000).sample("main;b", 1000000).write(tmp_path / "t.trace")
    analyze(path, "-f", name,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**24, 2**24)))
