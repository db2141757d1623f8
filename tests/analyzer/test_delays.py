"""-f waits and -f stalls, on traces whose truth is known."""
import pytest

from support.delays import bare, seconds, stalls, tables, waits
from support.known_profiles import contended_trace, stalled_trace
from support.traces import (MILLISECOND, REASONS, SECOND, WALL, Frame, Thread, Trace, analyze,
                            folded)


def libc(name):
    return Frame(name, "libc.so.6", "/lib/libc.so.6")


@pytest.fixture(scope="module")
def contended(tmp_path_factory):
    return contended_trace(tmp_path_factory.mktemp("waits") / "t")


def test_contention_comes_first_with_its_lock_and_waker(contended):
    assert [list(row.values()) for row in waits(contended).values()] == [
        ["400 ms", "8.0%", "51", "300 ms", "lock", "app.c:post", "75% ledger, 1 more",
         "75% app.c:audit"],
        ["100 ms", "2.0%", "1", "100 ms", "disk", "app.c:save", "-", "-"]]
    assert list(waits(contended, kind="Idle")) == [("serve", "poll"), ("next_job", "condition")]
    assert list(waits(contended, kind="Waiting")) == [("save", "no free CPU")]
    report = analyze(contended, "-f", "waits").stdout
    assert "75.0% woken by thread auditor in app.c:audit < app.c:main\n" in report
    assert "25.0% woken by a timer" in report and "Locks: 75% ledger, 25% 0x1000\n" in report


def test_the_default_report_leads_with_it(contended, shares):
    report = analyze(contended).stdout
    assert tables(report.split("Apart from that, 50.0 ms waiting for a CPU and 4.00 s idle.")[0]) \
        == {"Contention": list(waits(contended).values())}
    assert report.index("WAITED") < report.index("TOTAL")
    assert "Contention" not in analyze(contended, "--time", "cpu").stdout + analyze(shares).stdout


def test_selections_apply(contended):
    row = waits(contended, "--from", "0.05s", "--to", "0.15s")["post", "lock"]
    assert [row[name] for name in ("WAITED", "COUNT", "LONGEST", "WOKEN BY")] == \
        ["100 ms", "1", "100 ms", "app.c:audit"]
    assert list(waits(contended, "--ignore", "post")) == [("save", "disk")]
    assert waits(contended, "--per", 4)["post", "lock"]["WAITED"] == "100 ms"
    assert waits(contended, "--cost-centre", "main")["main", "lock"]["WAITED"] == "400 ms"
    assert waits(contended, "--group", "thread")["save", "disk"]["GROUP"] == "app (thread 100)"
    assert not waits(contended, "--thread", "pool")


def test_a_sampled_waker_stands_for_those_that_were_passed_over(tmp_path):
    trace = Trace(WALL | REASONS)
    for scale in 3, 0, 0:
        trace.wait("main;f", SECOND, "lock", waker="main;often" if scale else None,
                   waker_scale=scale)
    trace.wait("main;f", SECOND, "lock", waker="main;seldom")
    assert waits(trace.write(tmp_path / "t"))["f", "lock"]["WOKEN BY"] == "75% app.c:often"


def test_a_wait_across_files_or_with_no_end_counts_once(tmp_path):
    for part in range(2):
        trace = Trace(WALL | REASONS, start=(1 + part) * SECOND, recording=1, part=part)
        trace.wait("main;f", SECOND, "lock", goes_on=True, length=(1 + part) * SECOND)
        trace.write(tmp_path / f"{part}.trace")
    row = waits(tmp_path)["f", "lock"]
    assert (row["WAITED"], row["COUNT"], row["LONGEST"]) == ("2.00 s", "1", "2.00 s")


@pytest.mark.parametrize("inner, reason, kind, shown", [
    (["LockAcquire", "WaitLatch", libc("epoll_wait")], "poll", "Contention", "lock (poll)"),
    (["Spin<int>::lock()", libc("usleep")], "sleep", "Contention", "lock (sleep)"),
    (["Gate::lock()", libc("pthread_cond_wait")], "lock", "Contention", "lock"),
    ([libc("pthread_cond_wait"), libc("__lll_lock_wait")], "lock", "Contention", "lock"),
    ([libc("pthread_cond_clockwait")], "lock", "Idle", "condition"),
    ([libc("with_lock"), libc("read_block"), libc("poll")], "poll", "Idle", "poll"),
])
def test_the_stack_tells_contention_from_idling(tmp_path, inner, reason, kind, shown):
    stack = ["main", "f", *(Frame(name) if isinstance(name, str) else name for name in inner)]
    trace = Trace(WALL | REASONS).wait(stack, SECOND, reason).write(tmp_path / "t")
    assert list(waits(trace, kind=kind)) == [("f", shown)]


def test_an_earlier_release_has_no_reasons(tmp_path):
    trace = Trace(WALL).sample("main;f", weight=SECOND, waiting=True)
    trace.sample(["main", "g", libc("epoll_wait")], weight=SECOND,
                 waiting=True).write(tmp_path / "t")
    row, = waits(tmp_path / "t", kind="Blocked").values()
    assert list(row.values()) == ["1.00 s", "50.0%", "-", "-", "-", "app.c:f"]
    assert list(waits(tmp_path / "t", kind="Idle")) == [("g", "-")]


def test_what_cannot_be_shown_is_refused(shares, contended):
    assert "use kiri-sampled --wall" in analyze(shares, "-f", "waits", status=1).stderr
    assert "--time cpu" in analyze(contended, "-f", "waits", "--time", "cpu", status=1).stderr
    assert "times of samples" in analyze("-", "-f", "stalls", input="a;b 1\n", status=1).stderr


def test_names_stay_text(tmp_path):
    name = "\x1b[31m</script>"
    trace = Trace(WALL | REASONS).wait("main;f", SECOND, "lock", lock=name, waker=[Frame(name)],
                                       waker_thread=Thread(name=name)).write(tmp_path / "t")
    for format in "waits", "top", "html":
        report = analyze(trace, "-f", format).stdout
        assert "\x1b" not in report and (format != "html" or "m</script>" not in report)


def brief(rows):
    return [(bare(row["FUNCTION"]), row["LENGTH"]) for row in rows]


def test_a_rare_stretch_ranks_above_longer_usual_ones(tmp_path):
    trace = stalled_trace(tmp_path / "t")
    found = stalls(trace)
    assert brief(found) == [("keys", "120 ms")] + [("checkpoint", "300 ms")] * 5
    assert [found[0][name] for name in ("USUAL", "THREAD")] == ["2.00 ms", "app 100"]
    assert folded(trace, "--thread", 100, *found[0]["SELECT WITH"].split()) == {
        "main;loop;dispatch;keys;match": 60, "main;loop;dispatch;keys;next": 60}
    assert "cannot tell one long call from several" in analyze(trace, "-f", "stalls").stdout
    assert brief(stalls(trace, "--ignore", "checkpoint")) == [("keys", "120 ms")]
    assert brief(stalls(trace, "--cost-centre", "dispatch")) == [("dispatch", "120 ms")]


def requests(trace, count=50, root="main;loop", **options):
    for _ in range(count):
        trace.sample(f"{root};handle", 2, **options).sample(f"{root};next_request", 1, **options)
    return trace


def test_a_stall_may_run_and_wait(tmp_path):
    trace = requests(Trace(WALL | REASONS)).sample("main;loop;handle", 20)
    trace.wait(["main", "loop", "handle", libc("usleep")], 70 * MILLISECOND, "sleep")
    trace.wait("main;loop;handle;[waiting for a CPU]", 10 * MILLISECOND, "cpu")
    trace.wait(["main", "loop", "next_request", libc("poll")], 2 * SECOND, "poll")
    requests(trace).write(tmp_path / "t")
    stall, = stalls(tmp_path / "t")
    assert (stall["FUNCTION"], stall["LENGTH"], stall["RUNNING"], stall["WAITING"]) == \
        ("app.c:handle", "100 ms", "20.0 ms", "80.0 ms")
    assert brief(stalls(tmp_path / "t", kind="Mostly")) == [("next_request", "2.00 s")]


def test_a_gap_breaks_a_stretch_and_one_truncated_stack_does_not(tmp_path):
    trace = requests(Trace(), 100).sample("main;loop;slow", 30).sample("[truncated];slow")
    trace.sample("main;loop;slow", 29).at(5 * SECOND).sample("main;loop;slow", 40)
    found = stalls(requests(trace, 100).write(tmp_path / "t"))
    assert brief(found) == [("slow", "60.0 ms"), ("slow", "40.0 ms")]


def test_a_loop_is_left_out_though_it_is_broken_or_follows_a_start(tmp_path):
    trace = Trace().sample("main;load", 400)
    requests(trace, 200, "main;serve").write(tmp_path / "a")
    assert brief(stalls(tmp_path / "a")) == [("load", "400 ms")]
    trace = Trace()
    for count in 10, 200, 40, 90, 60, 30:
        requests(trace, count, "main;turn").sample("main")
    assert "No stalls" in analyze(trace.write(tmp_path / "b"), "-f", "stalls").stdout


def test_a_thread_for_each_request(tmp_path):
    trace = Trace()
    for tid in range(200, 220):
        trace.sample("start;handle", 90 if tid == 207 else 3, Thread(100, tid))
    assert [row["THREAD"] for row in stalls(trace.write(tmp_path / "t"))] == ["app 207"]


def test_a_thread_that_hangs_is_one_stall(tmp_path):
    trace = requests(Trace(WALL | REASONS), 5)
    for length in range(1, 4):
        trace.wait("main;loop;commit", SECOND, "lock", goes_on=True, length=length * SECOND)
    assert brief(stalls(trace.write(tmp_path / "t"))) == [("commit", "3.00 s")]


def test_the_longest_is_kept_among_very_many(tmp_path):
    trace = Trace().sample("main;a", weight=SECOND).sample("main;b")
    deep = ";".join(f"f{depth}" for depth in range(400))
    for _ in range(1100):
        trace.sample(f"main;a;{deep}", weight=6 * MILLISECOND).sample("main;b", 4)
    assert seconds(stalls(trace.write(tmp_path / "t"))[0]["LENGTH"]) == 1
