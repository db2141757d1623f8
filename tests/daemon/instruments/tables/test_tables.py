"""--table against programs whose calls are known."""
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from support.counting import arenas, changed_files, counting
from support.programs import require, run
from support.recording import SAMPLED, build, record, recording, running, wait_until
from support.tables import PROGRAMS, Figures, read_tables, table_flags, tables_of
from support.traces import analyze, folded

pytestmark = pytest.mark.slow
TEN_KEYS = Figures(1000, 990, 10)
QUIET = dict(stdin=subprocess.DEVNULL)
PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.fixture
def obedient(built):
    return built("obedient.c", "-g")


@pytest.fixture
def library(built):
    return built("library.c", "-g", "-shared", "-fPIC", name="libweigh.so")


def refusal(folder, *arguments):
    """The message of a run that ends before its command starts."""
    result = run(SAMPLED, *arguments, cwd=folder, status=None, **QUIET)
    assert result.returncode in (1, 2), result.stderr
    assert not list(folder.glob("kiri.trace*"))
    return result.stderr


def started(program):
    return running(program, text=True, **PIPES)


def tell(process, order):
    print(order, file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"


@contextmanager
def attached(trace, request, *processes, **options):
    for process in processes:
        tell(process, "call:0")
    with recording(trace, "--table", request, "--pid", ",".join(str(p.pid) for p in processes),
                   **options) as daemon:
        yield daemon
        daemon.send_signal(signal.SIGINT)
        assert daemon.wait(60) == 0


def test_counts_are_exact_from_the_first_call(tmp_path):
    trace = record(tmp_path, "--table", "cost/2", "--", build("calls.c", tmp_path, "-g"), 15)
    table = read_tables(trace)["calls.c:cost/2"]
    assert table.whole == Figures(80000, 79300, 700)
    assert table.steps == {"left": Figures(80000, 79900, 100), "right": table.whole}
    assert "would need 700 entries" in table.text
    assert "not counted" not in notes(trace) and "stacks" not in read_tables(trace)
    assert "stacks" in read_tables(trace, "--limit", 0)


def test_a_key_that_threads_race_for_is_new_once(tmp_path, obedient):
    table = tables_of(tmp_path, ["look/2"], obedient, "race:10000")["obedient.c:look/2"]
    assert table.steps == {"group": Figures(160000, 159900, 100),
                           "key": Figures(160000, 150000, 10000)}


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-O2"]), ("gcc", ["-O0", "-no-pie"]), ("clang", ["-O2"]),
    pytest.param("clang", ["-O0"], marks=pytest.mark.full),
    pytest.param("gcc", ["-O2", "-static", "-gdwarf-4"], marks=pytest.mark.full),
    pytest.param("gcc", ["-O2", "-gsplit-dwarf"], marks=pytest.mark.full),
])
def test_arguments_are_read_as_declared(tmp_path, built, compiler, flags):
    requests = ["narrow/4", "pointed/1", "seven/6", "scaled/1", "returns_pair/1", "returns_large/5",
                "variadic/1", "by_value/1"]
    tables = tables_of(tmp_path, requests, built("signatures.c", "-g", *flags, compiler=compiler))
    assert {request: tables[f"signatures.c:{request}"].whole for request in requests} == \
        dict.fromkeys(requests, TEN_KEYS)
    assert list(tables["signatures.c:narrow/4"].steps) == ["number", "byte", "half", "colour"]
    assert tables["signatures.c:seven/6"].steps["e"].new == 1
    assert tables["signatures.c:returns_large/5"].steps["key"].new == 10
    assert "compared by address" in tables["signatures.c:pointed/1"].text
    assert "compared by address" not in tables["signatures.c:narrow/4"].text


def test_cpp_functions(tmp_path, built):
    program = built("methods.cpp", "-g", compiler="g++")
    tables = tables_of(tmp_path,
                       ["Grid::Grid/ptr,auto", "methods.cpp:Grid::cell/2", "overloaded(int)/1",
                        "boxed/1"], program)
    assert [table.whole for name, table in tables.items() if ".cpp" in name] == [TEN_KEYS] * 4
    message = refusal(tmp_path / "..", "--table", "overloaded/1", "--", program)
    assert "overloaded(int)" in message and "overloaded(long const&)" in message


@pytest.mark.parametrize("flag", ["-g0", "-g1"])
def test_without_types_the_user_gives_widths(tmp_path, built, flag):
    trace = record(tmp_path, *table_flags("narrow/I32,u8", "narrow/1", "pointed/ptr"), "--",
                   built("signatures.c", flag))
    tables = {name.split(":")[-1]: table for name, table in read_tables(trace).items()}
    assert tables["narrow/2"].steps == {"argument 1": TEN_KEYS, "argument 2": TEN_KEYS}
    assert tables["narrow/1"].whole.new == 1000
    assert tables["pointed/1"].kinds == ["address"]
    assert notes(trace).count("No verdict") == 1


def notes(trace):
    report = analyze("--format", "tables", trace)
    return " ".join((report.stdout + report.stderr).split())


@pytest.mark.parametrize("request_, words", [
    ("scaled/i32,i64", "argument 2 (scale) is floating-point"),
    ("scaled/f64", "argument 1 (number) is not of that type"),
    ("scaled/1=i32", "it returns nothing"),
    ("seven/13", "at most 12 arguments"),
    ("pointed/bytes:4097", "at most 4096 bytes"),
    ("too_wide/1", "argument 1 (huge) is a float of over 64 bits"),
    ("variadic/2", "it has 1 named parameter"),
    ("rewritten/2", "the compiler changed its signature"),
    ("narrow/i64", "argument 1 (number) has fewer bits"),
    ("locked/1", "no safe place for a jump"),
    ("strlen/1", "chooses a variant"),
    ("missing/1", "found no function missing"),
    ("other.c:narrow/1", "found no function narrow in other.c"),
    ("./absent.so:narrow/1", "cannot read ./absent.so"),
    *[(bad, "expected FUNCTION/N") for bad in ("narrow", "narrow/", "narrow/0", "/1", "narrow/-1",
                                               "narrow/i32,", ":narrow/1", "narrow/f16")],
])
def test_refusals_name_the_cause(tmp_path, built, request_, words):
    message = refusal(tmp_path, "--table", request_, "--", built("signatures.c", "-g"))
    assert words in message and request_ in message


def test_a_signature_that_clang_changed_is_refused(tmp_path, built):
    program = built("signatures.c", "-g", "-O2", compiler="clang")
    assert "changed" in refusal(tmp_path, "--table", "rewritten/2", "--", program)


def test_one_table_cannot_be_asked_for_twice(tmp_path, obedient):
    assert "the same table" in refusal(tmp_path, *table_flags("look/2", "obedient:look/2"), "--",
                                       obedient)


def test_inlined_calls_are_declared_unseen(tmp_path, built):
    trace = record(tmp_path, "--table", "inlined/1", "--", built("signatures.c", "-g"))
    assert "also inlined" in notes(trace)


@pytest.mark.parametrize("calls", ["--calls", "--calls=lo*", "--callers"])
def test_the_same_function_can_be_counted(tmp_path, obedient, calls):
    trace = record(tmp_path, calls, "--table", "look/2", "--", obedient, "race:100", **QUIET)
    assert read_tables(trace)["obedient.c:look/2"].whole == Figures(1600, 1500, 100)
    assert "look: 1600" in analyze("--format", "cprof", trace).stdout


def test_counting_another_function_works(tmp_path):
    trace = record(tmp_path, "--calls=row", "--table", "cost/2", "--",
                   build("calls.c", tmp_path, "-g"), 15)
    assert read_tables(trace)["calls.c:cost/2"].whole == Figures(80000, 79300, 700)
    assert "row: 60\n" in analyze("--format", "cprof", trace).stdout


def test_a_function_that_another_daemon_counts_is_refused(tmp_path, obedient):
    with started(obedient) as target:
        tell(target, "call:0")
        with counting(tmp_path / "counts", target):
            assert "another kiri-sampled" in refusal(tmp_path, "--table", "look/2", "--pid",
                                                     target.pid, "--duration", "20ms")
            tell(target, "call:10")


def test_a_library_is_tabled_before_its_constructor(tmp_path, library):
    program = build(PROGRAMS / "obedient.c", tmp_path, "-Wl,--no-as-needed", f"-L{library.parent}",
                    "-lweigh", f"-Wl,-rpath,{library.parent}")
    trace = record(tmp_path, "--table", "weigh/1", "--", program, **QUIET)
    assert read_tables(trace)["library.c:weigh/1"].whole == Figures(100, 90, 10)
    assert "not counted" not in notes(trace)


def test_a_plugin_named_by_path_is_tabled_before_it_is_loaded(tmp_path, obedient, library):
    tables = tables_of(tmp_path, [f"{library}:weigh/1"], obedient, f"load:{library}", "weigh:20")
    assert tables["library.c:weigh/1"].whole == Figures(120, 100, 20)


def test_a_wrapped_command_and_a_new_image(tmp_path, obedient):
    tables = tables_of(tmp_path, ["look/2"], "env", "A=1", obedient, "call:50", "exec:call:30")
    assert tables["obedient.c:look/2"].whole == Figures(80, 0, 80)


def test_the_daemons_own_calls_before_exec_are_not_counted(tmp_path, obedient):
    tables = tables_of(tmp_path, ["execve/ptr"], obedient, "exec:call:0")
    assert tables[next(name for name in tables if "execve" in name)].whole.lookups == 1


def test_a_child_that_exists_already_is_tabled_from_the_start(tmp_path, obedient):
    trace = tmp_path / "kiri.trace"
    with started(obedient) as parent:
        tell(parent, "fork")
        with attached(trace, "look/2", parent):
            tell(parent, "call:500")  # which the child obeys
    assert read_tables(trace)["obedient.c:look/2"].whole.new == 500
    assert "not counted" not in notes(trace)


@pytest.mark.parametrize("event, request_, order, name, figures", [
    ("load", "weigh/1", "weigh", "library.c:weigh/1", Figures(620, 120, 500)),
    ("fork", "look/2", "call", "obedient.c:look/2", Figures(520, 0, 520)),
    ("leave", "look/2", "call", "obedient.c:look/2", Figures(520, 20, 500)),
])
def test_no_call_is_missed_after(tmp_path, obedient, library, event, request_, order, name,
                                 figures):
    orders = [f"{order}:20", f"{event}:{library}", *[f"{order}:20"] * (event == "load"),
              f"{order}:500"]
    trace = record(tmp_path, "--table", request_, "--", obedient, input=" ".join(orders))
    assert read_tables(trace)[name].whole == figures


def test_a_function_that_never_comes_is_a_failure(tmp_path, obedient):
    result = run(SAMPLED, "--table", "weigh/1", "--", obedient, cwd=tmp_path, status=1, **QUIET)
    assert "found no function weigh" in result.stderr


def test_only_the_targets_are_tabled_and_each_has_its_own_keys(tmp_path, obedient):
    trace = tmp_path / "kiri.trace"
    with started(obedient) as one, started(obedient) as two, \
            started(obedient) as bystander:
        tell(one, "call:7")
        with attached(trace, "look/2", one, two):
            for process in one, one, two, bystander:
                tell(process, "race:100")
            assert arenas(one.pid) and not arenas(bystander.pid)
        assert not arenas(one.pid) and not changed_files(one.pid)
        tell(one, "call:7")
    assert read_tables(trace)["obedient.c:look/2"].whole == Figures(4800, 4600, 200)


def test_a_deleted_executable_is_tabled(tmp_path):
    program, trace = build(PROGRAMS / "obedient.c", tmp_path, "-g"), tmp_path / "kiri.trace"
    with started(program) as target:
        program.unlink()
        with attached(trace, "look/1", target):
            tell(target, "call:300")
    assert read_tables(trace)["obedient.c:look/1"].whole == Figures(300, 297, 3)


def test_the_target_outlives_a_killed_daemon(tmp_path, obedient):
    with started(obedient) as target:
        tell(target, "call:0")
        with recording(tmp_path / "kiri.trace", "--table", "look/2", "--pid", target.pid):
            print("race:20000", file=target.stdin, flush=True)
        assert target.stdout.readline() == "done\n"


def test_two_moments_can_be_subtracted(tmp_path, obedient):
    trace, log = tmp_path / "kiri.trace", tmp_path / "log"

    def request(daemon, number):
        daemon.send_signal(signal.SIGUSR1)
        wait_until(lambda: len(re.findall(r"Step 2: key\n(?:.*\n){3}", log.read_text())) == number)

    with started(obedient) as target, log.open("w") as stderr, \
            attached(trace, "look/2", target, stderr=stderr) as daemon:
        tell(target, "call:1000")
        request(daemon, 1)
        time.sleep(0.05)
        middle = f"@{time.time():.3f}"
        time.sleep(0.05)
        tell(target, "call:1500")
        request(daemon, 2)

    printed = re.findall(r"Step 2: key\n((?:.*\n){3})", log.read_text())
    assert [re.findall(r"[\d,]+", text) for text in printed] == [
        ["1,000", "1,000", "0", "0", "1,000", "1,000"],
        ["2,500", "1,500", "1,000", "1,000", "1,500", "500"]]
    assert log.read_text().count("Table stacks") == 2
    assert read_tables(trace, "--to", middle)["obedient.c:look/2"].whole == Figures(1000, 0, 1000)
    assert read_tables(trace, "--from", middle)["obedient.c:look/2"].whole == \
        Figures(1500, 1000, 500)


def test_values_never_reach_the_trace(tmp_path, obedient):
    trace = record(tmp_path, "--table", "look/2", "--", obedient, "secret", **QUIET)
    assert read_tables(trace)["obedient.c:look/2"].whole.lookups == 1
    content = run(require("zstd"), "-dc", trace, text=False).stdout
    secret = 0x5ec2e75ec2e75ec2
    varint = bytes(secret >> shift & 127 | 128 for shift in range(0, 56, 7))
    for form in secret.to_bytes(8, "little"), varint, b"%x" % secret, b"%d" % secret:
        assert form not in content


@pytest.mark.full
def test_a_full_table_is_reported(tmp_path, obedient):
    trace = record(tmp_path, "--table", "look/2", "--", obedient, "call:1100000", "call:1000",
                   **QUIET)
    table = read_tables(trace)["obedient.c:look/2"]
    assert (table.whole.lookups, table.whole.old) == (1101000, 1000)
    assert sum(step.new for step in table.steps.values()) in (2**20 - 1, 2**20)
    assert table.steps["group"].old == table.whole.new + 1000 - table.steps["group"].new
    assert f"{1100000 - table.whole.new:,} lookups" in table.text and "at least" in table.text


def test_every_trace_has_the_daemons_own_tables(tmp_path):
    trace = record(tmp_path, "--", build("shares.c", tmp_path), 2)
    tables, samples = read_tables(trace), sum(folded(trace).values())
    assert set(tables) == {"stacks", "locations", "unwind rules"}
    for table in tables.values():
        assert table.whole.lookups > samples / 2 and table.whole.old > table.whole.new > 0
        assert "Key compares" in table.text and "Resizes" in table.text
