#!/usr/bin/python3 -B
"""kiri-fleet-load: loads traces so that each counts once. sql/schema.sql says how."""
import gzip
import io
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Any, Iterator

from clickhouse import Database, statement
from command import Failure, Parser, find_analyzer, notice, run
from tables import TIME, tables_of

SECOND = 10**9


def analyze(path: Path, *options: str) -> Iterator[bytes]:
    """The lines of a report. Its warnings are dropped, as `loads` keeps their substance."""
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen([find_analyzer(), *options, path.absolute()], stderr=log,
                              stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as analyzer:
            assert analyzer.stdout
            yield from analyzer.stdout
        if analyzer.returncode != 0:
            log.seek(0)
            raise Failure(log.read().decode(errors="replace").strip() or "kiri-analyze failed")


def summarise(path: Path, metric: str) -> dict[str, Any]:
    report = analyze(path, "--format", "json", "--limit", "1", "--metric", metric)
    summary: dict[str, Any] = json.loads(b"".join(report))["summary"]
    if summary["start"] is None:
        raise Failure("it holds folded stacks, which have no host or time")
    return summary


def describe(summary: dict[str, Any]) -> dict[str, Any]:
    """The trace's row in `loads`, but for its attempt."""
    return {
        "metric": TIME,
        "host": summary["host"] or "",
        "trace": summary["start"],
        "since": summary["start"] // SECOND,
        "until": (summary["start"] + summary["duration"]) // SECOND,
        "total": 0,
        "lost": summary["lost"],
        "whole": int(not summary["damaged_inputs"] and not summary["unfinished_inputs"]),
        "frequency": summary["frequency"],
        "wall": int(summary["recorded"]["waiting"] is not None),
    }


def describe_metric(summary: dict[str, Any], metric: dict[str, str]) -> dict[str, Any]:
    """Likewise in `metric_loads`."""
    load = describe(summary) | {"metric": metric["name"], "unit": metric["unit"],
                                "kind": metric["kind"], "recording": summary["recording"],
                                "duration": summary["duration"]}
    return load | {"since": load["until"]} if metric["kind"] == "level" else load


def spool_rows(path: Path, load: dict[str, Any], spool: IO[bytes]) -> int:
    """Writes the trace's rows as one attempt, widens `load` to cover them, and counts them."""
    count, lines = 0, analyze(path, "--format", "rows", "--metric", load["metric"])
    with gzip.GzipFile(fileobj=spool, mode="wb", compresslevel=1) as rows:
        for count, row in enumerate(map(json.loads, lines), 1):
            load["since"] = min(load["since"], row["time"])
            load["until"] = max(load["until"], row["time"])
            load["total"] += row["weight"]
            row.update(trace=load["trace"], attempt=load["attempt"])
            rows.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
    return count


def find_attempts(database: Database, query: str, **values: Any) -> list[int]:
    return [int(row["attempt"]) for row in database.select(statement(query, **values))]


def load_metric(database: Database, path: Path, load: dict[str, Any]) -> bool:
    """False if it was loaded already."""
    load["attempt"], tables = time.time_ns(), tables_of(load["metric"])
    with tempfile.TemporaryFile() as spool:
        rows = spool_rows(path, load, spool)
        fields: dict[str, Any] = {"rows": rows, **load, **tables}
        complete = find_attempts(database, "complete_attempts", **fields)
        listed = find_attempts(database, "listed_attempts", **fields)
        if listed and (not rows or max(listed) in complete):
            return False

        # An attempt whose acknowledgement was lost only needs listing, unless a later one is.
        if complete and complete[0] > max(listed, default=0):
            load["attempt"] = complete[0]
        elif rows:
            database.insert(tables["stacks"], spool)
            if load["attempt"] not in find_attempts(database, "complete_attempts", **fields):
                raise Failure("ClickHouse accepted its rows, but does not hold them all")
    database.insert(tables["loads"], io.BytesIO(gzip.compress(json.dumps(load).encode())))
    return True


def load_trace(database: Database, path: Path) -> None:
    summary = summarise(path, TIME)
    loaded = load_metric(database, path, describe(summary))
    for metric in summary.get("metrics", []):
        load = describe_metric(summarise(path, metric["name"]), metric)
        try:
            loaded |= load_metric(database, path, load)
        except Failure as failure:
            raise Failure(f"its time is loaded, but not {metric['name']}: {failure}") from None
    if not loaded:
        notice(f"{path} is loaded already")


def main() -> bool:
    parser = Parser("[TRACE...]", "Load traces, or folders of them, into ClickHouse. However "
                    "often a trace is loaded, it counts once. Made for kiri-sampled --on-rotate.")
    parser.add_argument("traces", nargs="*", type=Path, metavar="TRACE",
                        help="a trace, or a folder of *.trace")
    parser.add_argument("--create", action="store_const", const="schema", dest="script",
                        help="first create the database, and any tables that it lacks")
    parser.add_argument("--create-distributed", action="store_const", const="distributed",
                        dest="script", help="first create tables that span the cluster kiri")
    options = parser.parse_intermixed_args()
    if not options.traces and not options.script:
        parser.error("name a trace to load, or give --create")

    database = Database(options.url)
    if options.script:
        database.create(options.script)
    succeeded = True
    for operand in options.traces:
        paths = sorted(operand.glob("*.trace")) if operand.is_dir() else [operand]
        if not paths:
            notice(f"cannot load {operand}: it holds no *.trace")
            succeeded = False
        for path in paths:
            try:
                load_trace(database, path)
            except Failure as failure:
                notice(f"cannot load {path}: {failure}")
                succeeded = False
    return succeeded


if __name__ == "__main__":
    run(main)
