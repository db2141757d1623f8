"""Reads the tables of `-f waits` and `-f stalls`."""
import re

from support.traces import analyze

UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def seconds(text):
    number, _, unit = text.partition(" ")
    return float(number) * UNITS[unit] if unit else 0


def tables(text):
    """{the first word of a heading: [{column: cell}]}"""
    found = {}
    for heading, titles, rows in re.findall(
            r"^(\w+).*:\n( *(?:WAITED|LENGTH) .*)\n((?: *\d.*  .*\n)+)", text, re.M):
        found[heading] = [dict(zip(*(re.split("  +", line.strip()) for line in (titles, row)),
                                   strict=True)) for row in rows.splitlines()]
    return found


def bare(label):
    return label.split(":")[-1]


def waits(*arguments, kind="Contention"):
    """{(function, reason): row}, in the order shown."""
    rows = tables(analyze("-f", "waits", "--limit", 0, *arguments).stdout).get(kind, [])
    return {(bare(row["FUNCTION"]), row["REASON"]): row for row in rows}


def stalls(*arguments, kind="Unbroken"):
    return tables(analyze("-f", "stalls", "--limit", 0, *arguments).stdout).get(kind, [])
