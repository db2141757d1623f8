"""Runs the fleet's commands."""
import os

from support.programs import BIN, run


def load(url, *arguments, **options):
    return run(BIN / "kiri-fleet-load", *arguments, env={**os.environ, "KIRI_CLICKHOUSE": url},
               **options)


def query(url, *arguments, **options):
    return run(BIN / "kiri-fleet-query", "--url", url, *arguments, **options)


def queried(url, *arguments):
    """{"main;parse": count}"""
    lines = query(url, *arguments).stdout.split("\n")[:-1]
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
