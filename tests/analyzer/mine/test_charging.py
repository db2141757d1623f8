"""Whose each function is, and how samples are charged, on traces whose answer is known."""
import re

import pytest

from support.known_profiles import memory_trace
from support.traces import (BEAM, CALLERS, CALLS, FORMATS, HASKELL, JAVA, JIT, KERNEL, NATIVE,
                            PYTHON, UNNAMED, Frame, Thread, Trace, analyze, by_name, folded,
                            profile)

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
EMULATOR = "/usr/lib/erlang/erts-13.1.5/bin/beam.smp"
START, QSORT, MALLOC = (Frame(name, "libc.so.6", LIBC) for name in ("start", "qsort", "malloc"))
FAULT = Frame("page_fault", "kernel", "kernel", KERNEL)


def native(name, file="", object="/opt/app", kind=NATIVE):
    return Frame(name, (file or object).rpartition("/")[2], object, kind, file)


def script(name, file):
    return native(name, file, "[jit]", JIT)


def beam(module, file=""):
    return Frame("f/1", module, EMULATOR, BEAM, file)


def haskell(module, package=""):
    return Frame("f", module, "/opt/shop", HASKELL, package=package)


MINE = [
    (native("main", object="/usr/bin/sort"), "sort"),
    (native("_bt_compare", object="/usr/lib/postgresql/15/bin/postgres"), "postgres"),
    (native("f", object="/home/me/libshop.so.1"), "libshop.so.1"),
    (native("app+0x10", kind=UNNAMED), "app"), (native("sort.part.0"), "app"),
    (native("core::run(int)"), "app"), (native("free", "/usr/src/app/pool.c"), "app"),
    (native("shop::load(std::vector<int>)"), "app"),
    (native("<words::Text as core::fmt::Display>::fmt"), "words"),
    (native("<u64 as words::Digest>::digest"), "words"),
    (native("regex::compile", "/home/me/regex/src/lib.rs"), "regex"),
    (native("rg::main", "/root/.cargo/registry/src/x/ripgrep-14.0/main.rs", "/bin/rg"), "rg"),
    (native("main.main", "/go/pkg/mod/example.org/tool@v1.0.0/main.go"), "main"),
    (native("shop/internal/sort.(*Heap[go.shape.a/b.C]).Push"), "shop/internal/sort"),
    (beam("Elixir.Shop.Cart", "lib/shop/cart.ex"), "Shop"), (beam("file_watcher"), "file_watcher"),
    (beam("elixir_compiler_0", "/home/me/run.exs"), "elixir_compiler_0"),
    (haskell("Main"), "shop"), (haskell("Data.Ring", "main"), "shop"),
    (haskell("Data.Cart", "cart-0.1-inplace"), "cart"), (haskell("Till", "shop-1-8Jk"), "shop"),
    (script("handle", "/usr/src/app/views.py"), "views.py"),
    (native("make_stub", "tool.py", "[python]", PYTHON), "tool.py"),
    (Frame("total", "com.shop.Cart", "[java]", JAVA, "Cart.java"), "com.shop"),
]
FOREIGN = [
    (MALLOC, "libc.so.6"), (FAULT, "kernel"), (native("f", object="[vdso]"), "[vdso]"),
    (native("f", object="/opt/conda/lib/libopenblas.so.0"), "libopenblas.so.0"),
    (native("f", object="/usr/bin/python3.11"), "python3.11"),
    (native("std::sort<int*>(int*, int*)"), "app"), (native("_int_malloc"), "app"),
    (native("operator new(unsigned long)"), "app"), (native("puts@plt"), "app"),
    (native("push_back", "/usr/include/c++/12/bits/stl_vector.h"), "app"),
    (native("je_free", "/src/redis/deps/jemalloc/src/jemalloc.c"), "jemalloc"),
    (native("core::ptr::drop_in_place<words::Text>"), "core"),
    (native("<alloc::vec::Vec<words::Text> as core::ops::Drop>::drop"), "alloc"),
    (native("<&T as core::fmt::Debug>::fmt"), "core"), (native("tokio::task::spawn"), "tokio"),
    (native("<words::Text as core::iter::Iterator>::fold", "/rustc/0a1/library/core/a.rs"), "core"),
    (native("fnv::hash", "/home/me/.cargo/registry/src/index/fnv-1.0.7/lib.rs"), "fnv"),
    (native("net/http.(*conn).serve", "/opt/go/src/net/http/server.go"), "net/http"),
    (native("aeshashbody", "/opt/go/src/runtime/asm_amd64.s"), "runtime"),
    (native("example.org/x/y.F", "example.org/x@v1.2.3/y/f.go"), "example.org/x/y"),
    (beam("Elixir.Enum", "lib/enum.ex"), "elixir"), (beam("lists", "lists.erl"), "stdlib"),
    (beam("Elixir.Ecto.Query", "lib/ecto/query.ex"), "Ecto"),
    (beam("Elixir.Money", "/app/deps/money/lib/money.ex"), "money"),
    (haskell("Data.Map"), "base"), (haskell("Data.Map", "containers-0.7-inplace"), "containers"),
    (haskell("Optics", "optics-core-0.4-9f3"), "optics-core"),
    (native("evacuate", object="/opt/shop"), "rts"),
    (script("loads", "/usr/lib/python3.11/json/__init__.py"), "python"),
    (script("f", "/venv/lib/python3.11/site-packages/six.py"), "six"),
    (script("f", "/app/node_modules/a/node_modules/@b/c/index.js"), "@b/c"),
    (script("emit", "node:events"), "node"), (script("Builtin:ArrayMap", ""), "runtime"),
    (native("loads", "/usr/lib/python3.11/json/decoder.py", "[python]", PYTHON), "python"),
    (Frame("get", "java.util.HashMap", "[java]", JAVA, "HashMap.java"), "jdk"),
]


def test_the_rules(tmp_path):
    trace, expected = Trace(), {}
    for count, (frame, package) in enumerate(MINE + FOREIGN, 1):
        trace.sample([frame._replace(variant=str(count))], count)
        expected[count] = (frame.name, frame.module, count <= len(MINE), package)
    found = {f["own"]["samples"]: (f["name"], f["module"], f["mine"], f["package"])
             for f in profile(trace.write(tmp_path / "t"))["functions"]}
    assert found == expected


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    trace = Trace(CALLS | CALLERS)
    trace.sample([START, "main", "rank", QSORT], 300).sample([START, "main", "rank"], 100)
    trace.sample([START, "main", "rank", QSORT, "compare"], 50)
    trace.sample([START, "main", "load", MALLOC, FAULT], 450).sample([START, MALLOC], 60)
    trace.sample(["[truncated]", MALLOC], 40).calls("rank", 4).calls("rank", 4, "main")
    return trace.calls(QSORT, 8).calls(QSORT, 8, "rank").write(tmp_path_factory.mktemp("t") / "t")


def tables(*arguments):
    """The rows of each of top's tables, without their intervals and with single spaces."""
    return [[re.sub(r" [\d.]+-[\d.]+", "", " ".join(line.split()))
             for line in part.splitlines() if re.match(r" *[\d.]+% ", line)]
            for part in analyze(*arguments).stdout.split("\n\n")[1:]]


def test_top_opens_with_my_functions(shop):
    mine, everything = tables(shop)
    assert mine == ["45.0% 45.0% 450 ms - - app.c:load 100% malloc",
                    "40.0% 45.0% 400 ms 4 100000.00 app.c:rank 75% qsort",
                    "6.0% 6.0% 60.0 ms - - [other] 100% libc.so.6",
                    "5.0% 5.0% 50.0 ms - - app.c:compare 100% itself",
                    "4.0% 4.0% 40.0 ms - - [truncated] 100% malloc"]
    assert everything[0].endswith("kernel:page_fault")
    assert tables(shop, "--mine") == [mine]
    assert tables(shop, "--focus", "rank", "--per", "2")[0][0].startswith("88.9% 100.0% 200 ms")
    assert len(tables(shop, "--cost-centre", "*")) == 1


def test_one_table_where_both_would_be_the_same(tmp_path):
    trace = Trace().sample([START, "main", "f"], 99).sample([START, "main", "f", FAULT])
    assert len(tables(trace.write(tmp_path / "t"))) == 1
    foreign = Trace().sample([START, MALLOC]).write(tmp_path / "t")
    assert len(tables(foreign)) == 1 and "--source-root" in analyze(foreign).stdout
    assert "--source-root" in analyze(foreign, "--mine", "-f", "folded").stderr


def test_mine_charges_in_every_format(shop, tmp_path):
    assert folded(shop, "--mine") == {"main;load": 450, "main;rank": 400, "main;rank;compare": 50,
                                      "[other]": 60, "[truncated]": 40}
    assert folded(shop, "--mine", "--focus", "qsort") == {"main;rank": 300, "main;rank;compare": 50}
    assert by_name(profile(shop, "--mine"))["rank"]["time_per_call"] == 1e8
    for format in set(FORMATS) - {"pprof", "tables", "source", "waits", "stalls"}:
        text = analyze(shop, "--mine", "-f", format).stdout
        assert "rank" in text and "page_fault" not in text and "libc.so.6:qsort" not in text
    changes = profile(shop, "--mine", "--base", shop)["changes"]
    assert {row["label"]: row["own"]["base"] for row in changes}["app.c:load"] == 450e6
    memory = memory_trace(tmp_path / "t")
    assert tables(memory, "--mine", "--metric", "live")[0][0].endswith("163,840 app.c:leak")


def test_my_function_inlined_into_a_library_is_never_hidden(tmp_path):
    thread = native("std::thread::run()", "/usr/include/c++/12/thread")
    path = Trace().sample([START, thread, Frame("work", inlined=True), Frame("step", inlined=True),
                           MALLOC], 5).write(tmp_path / "t")
    assert folded(path, "--mine") == {"work;step": 5}
    assert folded(path, "--mine", "--no-inline") == {"work": 5}
    assert "app.c:work" in tables(path, "--no-inline")[0][0]


def test_source_roots(tmp_path):
    root = tmp_path / "my [shop]"
    (root / "lib").mkdir(parents=True)
    for name in "lib/cart.ex", "lib/moved.c":
        (root / name).touch()
    (tmp_path / "link").symlink_to(root)
    frames = [native("own", f"{root}/src/own.c"), native("generated", f"{root}/gen/parser.c"),
              native("vendored", f"{root}/vendor/zip/zip.c"), native("beside", f"{root}2/other.c"),
              native("bare", object=f"{root}/build/app"), native("moved", "/ci/job/lib/moved.c"),
              native("std::sort()", object=f"{root}/build/app"), MALLOC,
              Frame("cart/0", "Elixir.Cart", EMULATOR, BEAM, "lib/cart.ex"),
              Frame("hex/0", "Elixir.Hex", EMULATOR, BEAM, "lib/hex.ex"),
              Frame("map/2", "Elixir.Enum", EMULATOR, BEAM, "lib/enum.ex")]
    path = Trace().sample(frames).write(tmp_path / "t")

    def mine(*roots):
        report = profile(path, *(f"--source-root={each}" for each in roots), cwd=root)
        return {function["name"] for function in report["functions"] if function["mine"]}

    project = {"own", "generated", "bare", "moved", "cart/0"}
    assert mine() == project | {"beside", "hex/0"}
    assert mine(".") == mine(f"{root}/") == mine(tmp_path / "link") == project
    assert mine(".", "!gen") == mine(".", "!*/parser.c") == project - {"generated"}
    assert mine("!./gen/") == mine() - {"generated"}
    assert mine("src", "vendor/zip") == {"own", "vendored"}
    assert mine("*shop?/*") == {"own", "generated", "bare"}
    assert mine("/usr/lib/*/libc.so*") == {"malloc"}
    assert "'absent' holds no function" in analyze(path, "--source-root", "absent").stdout
    assert folded(path, "--cost-centre", "src/*.c") == {"own": 1}


def test_groups(tmp_path):
    trace = Trace(CALLS)
    for pid in 1, 2, 3:
        process = Thread(pid, pid, "cc1" if pid < 3 else "as", "t")
        trace.sample([START, "main", QSORT, MALLOC], pid, process).calls("main", pid, pid=pid)
    path = trace.sample([native("words::main"), native("core::fmt::write"), FAULT], 4, process) \
        .write(tmp_path / "t")
    assert folded(path, "--group", "object") == {"libc.so.6;app;libc.so.6": 6,
                                                 "words;core;kernel": 4}
    assert folded(path, "--group", "Command", "--mine") == {"cc1;main": 3, "as;main": 3,
                                                            "as;words::main": 4}
    assert re.findall(r"Process (\w+)\n.*\n  main: (\d+)", analyze(
        path, "--group", "command", "-f", "cprof").stdout) == [("as", "3"), ("cc1", "3")]
