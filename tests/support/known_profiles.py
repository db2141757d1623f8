"""Traces whose figures are worked out here, for the reports that other programs read."""
import random
from collections import Counter

from support.traces import (CALLERS, CALLS, EVENTS, KERNEL, LEVEL, MILLISECOND, REASONS, RING_FULL,
                            SECOND, START, WALL, Frame, Metric, Thread, Trace)

WORKER = Thread(tid=101, name="worker")

# Each name as a target could have it, and as a report must show it.
AWKWARD_NAMES = {name: name for name in [
    "std::map<int, std::vector<char>>::at(int const&)", "std::map<int, long>::at(int const&)",
    "a;b", "a:b", "<img src=x onerror=alert(1)>", "</script><script>alert(1)</script>", "<!--",
    "]]>", "&amp;", "&", "\"'`${x}", "back\\slash", "%s%n", "(1)", "(1) x", "fn=x", "__proto__",
    "形態素解析", "x" * 300 + "1", "x" * 300 + "2",
]} | {
    "line\nbreak": "line\\x0abreak", "\x1b[31m": "\\x1b[31m", b"bad\xff": "bad\\xff",
    b"bad\xfe": "bad\\xfe", "bad\\xff": "bad\\x5cxff", "\u2028": "\\xe2\\x80\\xa8",
    "\uffff": "\\xef\\xbf\\xbf",
}


def awkward_trace(path):
    """Returns each shown name's own milliseconds. All other text is awkward too."""
    markup = "</title></script>]]><b>&\n"
    trace = Trace(target=markup, host=markup).note(markup)
    own = {}
    for count, (name, shown) in enumerate(AWKWARD_NAMES.items(), 100):
        trace.sample(["main", Frame(name, markup, markup, file=markup, line=1)], count,
                     Thread(name=markup, process=markup))
        own[shown] = count
    trace.sample("main;one.c:twin", 90).sample("main;two.c:twin", 80).write(path)
    return own | {"one.c:twin": 90, "two.c:twin": 80}


def random_trace(path, seed):
    """Recursion, inlining, lines and threads. Returns own and total milliseconds by name."""
    generator = random.Random(seed)
    trace, own, total = Trace(), Counter(), Counter()
    for _ in range(150):
        numbers = generator.choices(range(12), k=generator.randint(1, 7))
        stack = [Frame(f"f{number}", f"m{number % 3}.c", file=f"/src/m{number % 3}.c",
                       line=generator.randint(2, 4), inlined=depth > 0 and generator.random() < 0.3)
                 for depth, number in enumerate(numbers)]
        count = generator.randint(1, 4)
        trace.sample(stack, count, generator.choice([Thread(), WORKER]))
        own[stack[-1].name] += count
        total.update({frame.name: count for frame in stack})
    trace.write(path)
    return {name: (own[name], total[name]) for name in total}


def phased_trace(path):
    """One second: 600 ms of parsing, then 400 of printing, beside a worker that mostly waits."""
    trace = Trace(WALL | CALLS | CALLERS)
    trace.sample("main;parse;libc.so.6:copy", 200).sample("main;parse", 400)
    trace.sample("main;print;libc.so.6:copy", 100).sample("main;print", 280)
    trace.sample("[truncated];print", 20).loss(RING_FULL, 7)
    trace.at(0).sample("work", 250, WORKER)
    trace.sample(["work", Frame("schedule", "kernel", "kernel", KERNEL)], 1, WORKER,
                 weight=750 * MILLISECOND, waiting=True)
    trace.calls("libc.so.6:copy", 3000).calls("parse", 4).calls("never_sampled", 9)
    trace.calls("libc.so.6:copy", 1000, "parse").calls("libc.so.6:copy", 2000, "print")
    trace.calls("parse", 4, "main").calls("never_sampled", 9, "main")
    return trace.cover("print", counted=False, reason="shorter than a jump").write(path)


def memory_trace(path, host="host", start_second=0):
    """Two seconds of compute. In the first, churn allocates and frees 30 MiB in 60 calls. In the
    second, leak allocates and touches 10 MiB on another thread."""
    mib, worker = 2**20, Thread(100, 101, "app", "worker")
    trace = Trace(CALLS, metrics=[Metric("allocated", period=mib), Metric("live", kind=LEVEL),
                                  Metric("page-faults", EVENTS, period=1)],
                  host=host, start=START + start_second * SECOND)
    trace.amount("allocated", "main;churn", mib, 30, 64).amount("live", "main;churn", mib, 30, 64)
    trace.sample("main;compute", 1000).loss(RING_FULL, 3, "allocated").calls("churn", 60)
    trace.amount("live", "main;churn", mib, 30, 64, since=0, released=True)
    for metric in "allocated", "live":
        trace.amount(metric, "main;leak", mib, 10, 64, worker)
    trace.amount("page-faults", "main;leak", 1, 2560, 1, worker)
    return trace.sample("main;compute", 1000).write(path)


def contended_trace(path):
    """Of 5 s in two threads, 400 ms wait for locks, 100 for a disk, 50 for a CPU, and 4 s idle."""
    def libc(name):
        return Frame(name, "libc.so.6", "/lib/libc.so.6")

    post = ["main", "post", libc("pthread_mutex_lock")]
    trace = Trace(WALL | REASONS).wait(post, 200 * MILLISECOND, "lock", lock="ledger", goes_on=True)
    trace.flush().wait(post, 100 * MILLISECOND, "lock", lock="ledger", length=300 * MILLISECOND,
                       waker=["main", "audit", libc("pthread_mutex_unlock")],
                       waker_thread=Thread(100, 102, "app", "auditor"))
    trace.wait(post, 100 * MILLISECOND, "lock", lock="0x1000", length=2 * MILLISECOND, count=50)
    trace.wait(["main", "save", libc("fsync")], 100 * MILLISECOND, "disk")
    trace.wait(["main", "save", libc("fsync"), "[waiting for a CPU]"], 50 * MILLISECOND, "cpu")
    trace.sample("main;work", 450).wait(["main", "serve", libc("epoll_wait")], 3 * SECOND, "poll")
    trace.at(3 * SECOND).wait(["start", "next_job", libc("pthread_cond_wait")], SECOND, "lock",
                              Thread(100, 101, "app", "pool"), lock="ready")
    return trace.write(path)


def stalled_trace(path):
    """Commands of 2 ms, one of 120 ms from 1.5 s on, and a checkpoint of 300 ms every 600."""
    trace = Trace()
    for turn in range(5):
        for _ in range(100):
            trace.sample("main;loop;dispatch;get", 2).sample("main;loop;read")
        for _ in range(60 if turn == 2 else 0):
            trace.sample("main;loop;dispatch;keys;match").sample("main;loop;dispatch;keys;next")
        trace.sample("main;loop;checkpoint", 300)
    return trace.at(0).sample("start;spin", 3120, Thread(100, 101, "app", "other")).write(path)
