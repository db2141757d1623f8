"""CPython, on programs whose parts use known amounts of CPU time."""
import contextlib
import re
import signal
from collections import Counter
from subprocess import PIPE

import pytest

from support.programs import conda_environment, require, run
from support.python import DEBIAN, PROGRAMS, VERSIONS, python_program
from support.recording import build, record, recording, running, share
from support.traces import analyze, folded, profile

WORK = PROGRAMS / "work.py"
CART = PROGRAMS / "shop" / "stock" / "cart.py"
every_version = pytest.mark.parametrize("version", VERSIONS)


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    return build(PROGRAMS / "relay.c", tmp_path_factory.mktemp("relay"), "-shared", "-fPIC",
                 name="relay.so")


@pytest.fixture
def python(version, tmp_path):
    return python_program(version, tmp_path)


def let_work(target):
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == "done\n"


@contextlib.contextmanager
def imported(python, *arguments, flags=()):
    with running(python, "-B", *flags, WORK, *arguments, stdin=PIPE, stdout=PIPE,
                 text=True) as target:
        assert target.stdout.readline() == "imported\n"
        yield target


def record_work(folder, python, *arguments, flags=(), options=()):
    """Attaches after the imports, and stops while the program is still there."""
    with imported(python, *arguments, flags=flags) as target:
        with recording(folder / "kiri.trace", *options, "--pid", target.pid) as daemon:
            let_work(target)
            daemon.send_signal(signal.SIGINT)
            daemon.communicate(timeout=60)
    return folder / "kiri.trace"


def chain(stacks, *names):
    """The percentage of samples in which these frames follow one another."""
    chosen = sum(count for stack, count in stacks.items() if f";{';'.join(names)};" in f";{stack};")
    return 100 * chosen / sum(stacks.values())


def assert_whole(stacks):
    assert share(stacks, "[truncated]") + share(stacks, "[unknown]") < 1


def assert_mix(stacks):
    cart = "shop.stock.cart.Cart."
    for names in [
        ("work.mix", "shop.start"), ("work.mix", "till.start"),
        ("work.mix", cart + "__init__"), ("work.mix", cart + "total"),
        ("work.mix", cart + "重さ"), ("work.mix", "work.numbers"),
        ("work.serve", "work.fetch"), ("work.mix", "work.by_weight"),
        ("work.called_back",), ("work.mix", *["work.descend"] * 301),
        ("work.mix", "<string>.<module>", "<string>.made"),
    ]:
        assert chain(stacks, *names, "clock.spin") == pytest.approx(100 / 12, abs=3), names
    assert share(stacks, "relay") == pytest.approx(100 * 2 / 12, abs=3)
    assert share(stacks, "_start", "work.<module>", "work.mix") > 97
    assert_whole(stacks)
    for stack in stacks:
        if "work.called_back" in stack:
            assert re.search(r";work\.through_c;.*;relay;.*;work\.called_back", stack)


@every_version
def test_known_shares_and_lines(tmp_path, python, relay):
    trace = record_work(tmp_path, python, "mix", relay)
    stacks = folded(trace)
    assert_mix(stacks)
    assert any(re.search(r";clock\.spin;.*_\[k]$", stack) for stack in stacks)

    report = profile(trace)
    [total] = [function for function in report["functions"] if function["name"] == "Cart.total"]
    source = CART.read_text().splitlines()
    assert (total["kind"], total["module"], total["file"], total["mine"]) == (
        "python", "shop.stock.cart", str(CART), True)
    assert "def total" in source[total["line"] - 1]
    assert {function["mine"] for function in report["functions"]
            if (function["module"] or "").startswith("asyncio")} == {False}

    lines = analyze(trace, "-f", "lines", "--focus", "Cart.total", "--cost-centre", "Cart.total")
    found = {int(line) - total["line"]: float(percent) for percent, line
             in re.findall(r"^ *([\d.]+)%.*cart\.py:(\d+)", lines.stdout, re.MULTILINE)}
    assert (found[1], found[2]) == pytest.approx((25, 75), abs=15)


def assert_light_and_heavy(stacks, *roots):
    assert share(stacks, *roots, "work.light") == pytest.approx(25, abs=4)
    assert share(stacks, *roots, "work.heavy") == pytest.approx(75, abs=6)


@pytest.mark.full
@every_version
def test_threads(tmp_path, python):
    stacks = folded(record_work(tmp_path, python, "threads"))
    assert_light_and_heavy(stacks, "start_thread", "threading.Thread.run")
    assert_whole(stacks)


@pytest.mark.full
@every_version
def test_forked_workers(tmp_path, python):
    assert_light_and_heavy(folded(record_work(tmp_path, python, "forks")), "_start", "work.forks")


@every_version
def test_freed_code_keeps_its_own_name(tmp_path, python):
    stacks = folded(record_work(tmp_path, python, "reuse"))
    seen = Counter()
    for stack, count in stacks.items():
        if found := re.search(r";work\.(even|odd);<(\w+)>\.<module>;<(\w+)>\.(\w+)", stack):
            caller, *names = found.groups()
            assert names == [names[0]] * 3 and names[0].startswith(caller)
            seen[names[0]] += count
    called = sum(count for stack, count in stacks.items() if re.search(r";work\.(even|odd)", stack))
    assert len(seen) > 100 and seen.total() > 0.8 * called
    assert_whole(stacks)


@pytest.mark.full
@every_version
def test_collector_and_compiler_have_rows(tmp_path, python, request):
    # That build exports no function above its parser.
    least = 0.5 if "3.15-stripped" in request.node.name else 0.8
    stacks = folded(record_work(tmp_path, python, "services"))
    assert chain(stacks, "[garbage collection]") == pytest.approx(share(stacks, "work.collect"),
                                                                  abs=5)
    assert share(stacks, "work.translate", "[compilation]") > \
        least * share(stacks, "work.translate")
    assert min(share(stacks, "work.collect"), share(stacks, "work.translate")) > 25


@pytest.mark.full
@every_version
def test_only_the_collecting_thread_is_collecting(tmp_path, python):
    stacks = folded(record_work(tmp_path, python, "finalizer"))
    assert share(stacks, "work.heavy") > 85
    assert share(stacks, "work.heavy", "[garbage collection]") == 0


@pytest.mark.full
@every_version
def test_threads_that_were_asleep(tmp_path, python):
    with imported(python, "asleep") as target:
        let_work(target)
        stacks = folded(record(tmp_path, "--wall", "--duration", "0.5s", "--pid", target.pid))
    assert chain(stacks, "threading.Thread.run", "work.nap") == pytest.approx(50, abs=10)
    assert share(stacks, "_start", "work.<module>") == pytest.approx(50, abs=10)


@pytest.mark.full
def test_a_stack_past_the_limit_is_truncated(tmp_path):
    stacks = folded(record_work(tmp_path, DEBIAN, "too_deep", options=["--frequency", "99"]))
    assert chain(stacks, "[truncated]", *["work.descend"] * 4000) > 70


@pytest.mark.full
def test_launched_in_namespaces(tmp_path):
    """It has ended before the daemon sees its last samples."""
    trace = record(tmp_path, "--", require("unshare"), "--pid", "--fork", "--mount", DEBIAN, "-B",
                   WORK, "heavy", input="")
    stacks = folded(trace)
    assert chain(stacks, "work.<module>", "work.heavy", "clock.spin") > 50
    assert share(stacks, "[unknown]") < 1


@pytest.mark.full
@pytest.mark.parametrize("version", ["3.15", pytest.param("3.12", marks=pytest.mark.matrix)])
def test_perf_map_makes_no_duplicates(tmp_path, python, relay):
    with imported(python, "mix", relay, flags=["-X", "perf"]) as target:
        with recording(tmp_path / "kiri.trace", "--pid", target.pid) as daemon:
            let_work(target)
            daemon.send_signal(signal.SIGINT)
            daemon.communicate(timeout=60)
    run("rm", f"/tmp/perf-{target.pid}.map")
    assert_mix(folded(tmp_path / "kiri.trace"))
    assert not [function for function in profile(tmp_path / "kiri.trace")["functions"]
                if function["kind"] == "jit"]


@pytest.mark.full
def test_calls_says_what_it_counts(tmp_path):
    report = profile(record_work(tmp_path, DEBIAN, "light", options=["--calls=PyLong_FromLong"]))
    assert any("only native functions" in text for text in report["summary"]["warnings"])
    calls = {function["name"]: function["calls"] for function in report["functions"]}
    assert calls["spin"] is None


@pytest.mark.matrix
@pytest.mark.parametrize("name, package, reason", [
    ("python-3.9", "python=3.9", "Python 3.9, as only 3.10 to 3.15"),
    ("python-3.14t", "python-freethreading=3.14", "Python 3.14, as it is a free-threaded build"),
])
def test_other_builds_get_a_warning_and_native_frames(tmp_path, name, package, reason):
    trace = record_work(tmp_path, conda_environment(name, package) / "bin" / "python", "light")
    report = profile(trace)
    assert len([text for text in report["summary"]["warnings"] if reason in text]) == 1
    assert not [function for function in report["functions"] if function["kind"] == "python"]
    assert share(folded(trace), "_start", "_PyEval_EvalFrameDefault") > 90


@pytest.mark.full
def test_other_metrics_have_the_same_frames(tmp_path):
    (tmp_path / "grow.py").write_text("def grow():\n    return [b'x' * 99999 for _ in range(999)]\n"
                                      "kept = grow()\n")
    trace = record(tmp_path, "--alloc", "-e", "page-faults", "--", DEBIAN, "grow.py")
    for metric in "allocated", "page-faults":
        assert share(folded("--metric", metric, trace), "grow.<module>", "grow.grow") > 80
    assert "Python's own heap" in analyze(trace).stdout
