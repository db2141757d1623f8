"""Records tables, and reads their report."""
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from support.recording import record
from support.traces import analyze

PROGRAMS = Path(__file__).parents[1] / "daemon/instruments/tables/programs"
ROW = re.compile(r"^  (?:table|(answers)|step \d+: (.*?)) +([\d,]+) +([\d,]+) +[\d.]+% +([\d,]+)"
                 r" +[\d.]+% *(.*)", re.M)


class Figures(NamedTuple):
    lookups: int
    old: int
    new: int


class Table(NamedTuple):
    whole: Figures
    answers: Figures  # or None
    steps: dict  # by the argument's name
    kinds: list  # of the steps, and then of the answers
    text: str


def read_tables(*arguments):
    """The tables that had lookups, by name."""
    tables = {}
    for text in analyze("--format", "tables", *arguments).stdout.split("\n\n"):
        found = ROW.findall(text)
        rows = {answers or name: Figures(*(int(figure.replace(",", "")) for figure in figures))
                for answers, name, *figures, _ in found}
        if rows:
            tables[text.strip().split("\n")[0]] = Table(
                rows.pop(""), rows.pop("answers", None), rows, [row[-1] for row in found[1:]],
                " ".join(text.split()))
    return tables


def table_flags(*requests):
    return [word for request in requests for word in ("--table", request)]


def tables_of(folder, requests, *command):
    return read_tables(record(folder, *table_flags(*requests), "--", *command,
                              stdin=subprocess.DEVNULL))


def by_function(tables):
    return {re.search(r"(\w+)(\[.*\])?(\(.*\))?/\d+$", name)[1]: table for name,
            table in tables.items()}
