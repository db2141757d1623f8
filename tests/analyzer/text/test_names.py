"""Names for people: short, told apart, and fitted without losing the function's own name."""
import random
import re

import pytest

from support.terminal import on_terminal
from support.traces import BEAM, Frame, Trace, analyze, folded, profile

VECTOR = "std::vector<std::pair<int, std::string>, std::allocator<int>>"
SHORTENED = {
    f"{VECTOR}::push_back(int const&) const &": "std::vector::push_back",
    "std::operator<< <char>(std::ostream&, char)": "std::operator<<",
    "std::operator< <char>(char, char)": "std::operator<",
    "Ptr<A>::operator->() const": "Ptr::operator->",
    "Table<(1>2), void (*)(int)>::operator[](int)": "Table::operator[]",
    "A::operator>(A const&)": "A::operator>",
    "A::operator std::vector<int>() const": "A::operator std::vector",
    "operator new[](unsigned long)": "operator new[]",
    "rank(int)::{lambda(A<int>)#1}::operator()<int>(int) const": "rank::{lambda#1}::operator()",
    "(anonymous namespace)::name[abi:cxx11](int) [clone .cold]": "name [clone .cold]",
    "cooperator<int>(int)": "cooperator",
    "形態素<int>(int)": "形態素",
    "core::ptr::drop_in_place::<fn(u8) -> u8>": "core::ptr::drop_in_place",
    "<alloc::Vec<T> as core::Index<(u8, u8)>>::index": "<alloc::Vec as core::Index>::index",
    "slice::<impl [T]>::sort_by::{{closure}}": "slice::<impl [T]>::sort_by::{{closure}}",
    "main.(*Heap[go.shape.struct { a []int }]).Push": "main.(*Heap).Push",
    "work (app.py:12)": "work (app.py:12)",
    "broken<int(": "broken<int(",
}
TOLD_APART = {
    "mix(int)": "mix(int)", f"mix({VECTOR})": "mix(std::vector)",
    "sum<float>(Args...)": "sum<float>", f"sum<{VECTOR}>(Args...)": "sum<std::vector>",
    "A::get()": "A::get()", "A::get() const": "A::get() const",
    "B<C<int>>::f()": "B<C<int>>::f", "B<C<long>>::f()": "B<C<long>>::f",
}


def in_terminal(width, *arguments):
    return on_terminal(*arguments, width=width, NO_COLOR="1")


def flat_trace(path, names):
    trace = Trace()
    for count, name in enumerate(names, 1):
        trace.sample([Frame(name)], count)
    return trace.write(path)


def test_names_are_as_short_as_tells_them_apart(tmp_path):
    names = SHORTENED | TOLD_APART
    path = flat_trace(tmp_path / "t", names)

    def shown(*flags):
        rows = analyze(path, "-f", "eprof", *flags).stdout.splitlines()[2:-2]
        return [row.split("  ")[0].removeprefix("app.c:") for row in rows]

    assert shown() == list(names.values())
    assert shown("--full-names") == list(names)
    assert set(folded(path)) == {f["name"] for f in profile(path)["functions"]} == set(names)
    for full, short in names.items():
        assert folded(path, "--focus", f"app.c:{short}").keys() == {full}
    assert "std::allocator" in analyze(path, "-f", "fprof").stdout
    assert "std::allocator" not in analyze(path, "-f", "flamegraph").stdout


@pytest.mark.parametrize("format", ["top", "eprof", "tree", "callers", "lines", "source"])
def test_fitting_keeps_the_own_name(tmp_path, format):
    own = "recompute_the_whole_index"
    library = Frame(f"{'deep_library::' * 20}{own}_too(int)", "libx.so", "/usr/lib/libx.so")
    trace = Trace(target="app " + "argument " * 50)
    for argument in "int", "long":
        mine = Frame(f"{'name::' * 8}Shelf<{argument}, {VECTOR}>::{own}({VECTOR})",
                     file="/absent/app.cc", line=3)
        trace.sample([f"level{depth}" for depth in range(70)] + [mine, library], 5).sample([mine])
    flags = [trace.write(tmp_path / "t"), "-f", format]
    for width, text in (199, analyze(*flags).stdout), (100, in_terminal(100, *flags)):
        assert max(map(len, text.splitlines())) <= width
        assert text.count("recomp") == text.count(own) > 0
    assert max(map(len, in_terminal(60, *flags).splitlines())) <= 60
    assert VECTOR in analyze(*flags, "--full-names").stdout


def test_any_name_is_shortened_and_fitted_without_harm(tmp_path):
    chance = random.Random(1)
    pieces = [*"<>()[]{}:. '&形", "::", "operator", "->", " const", "(anonymous namespace)::", "f"]
    path = flat_trace(tmp_path / "t", {"".join(chance.choices(pieces, k=chance.randrange(1, 90)))
                                       for _ in range(600)} | {"a<" * 20000, "f" + "()" * 20000})
    rows = in_terminal(70, path, "--limit", "0", "--cost-centre", "*").splitlines()
    assert sum(bool(re.match(r" *[\d.]+% +[\d.]+% ", row)) for row in rows) > 550
    assert max(len(row) + row.count("形") for row in rows) <= 70


@pytest.mark.parametrize("glob, expected", [
    ("Tok.*", 7), ("Tok.Grammar.*", 3), ("Tok.Grammar.cost/3", 1), ("Tok.Grammar.cost", 3),
    ("Elixir.Tok.pass/1", 4), (":lists.sort/1", 16), (":lists.*", 16), ("Tok*.pass", 12)])
def test_elixirs_spelling(tmp_path, glob, expected):
    trace = Trace()
    for bit, (module, name) in enumerate([
            ("Elixir.Tok.Grammar", "cost/3"), ("Elixir.Tok.Grammar", "cost/2"),
            ("Elixir.Tok", "pass/1"), ("Elixir.Token", "pass/1"), ("lists", "sort/1")]):
        trace.sample([Frame(name, module, kind=BEAM)], 1 << bit)
    assert sum(folded(trace.write(tmp_path / "t"), "--focus", glob).values()) == expected
