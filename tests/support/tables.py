"""Reads the tables report."""
import re
from typing import NamedTuple

from support.traces import analyze

ROW = re.compile(r"^  (?:table|step \d: (.*?)) +([\d,]+) +([\d,]+) +[\d.]+% +([\d,]+) ", re.M)


class Figures(NamedTuple):
    lookups: int
    old: int
    new: int


class Table(NamedTuple):
    whole: Figures
    steps: dict  # by the argument's name
    text: str


def read_tables(*arguments):
    """The tables that had lookups, by name."""
    tables = {}
    for text in analyze("--format", "tables", *arguments).stdout.split("\n\n"):
        rows = {name: Figures(*(int(figure.replace(",", "")) for figure in figures))
                for name, *figures in ROW.findall(text)}
        if rows:
            name = text.strip().split("\n")[0].removesuffix(" (the daemon's own)")
            tables[name] = Table(rows.pop(""), rows, " ".join(text.split()))
    return tables
