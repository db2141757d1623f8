#!/usr/bin/python3 -B
"""kiri-fleet-query: sums what was loaded, and prints it as folded stacks."""
import argparse
import datetime
import re
import signal
import sys
import time
from typing import Any

from clickhouse import Database, Sql, literal, statement
from command import Failure, Parser, notice, run
from tables import TIME, tables_of

SECOND = 10**9
END_OF_TIME = 2**32 - 2**20  # near the last DateTime
SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
TIMES = {"both": "weight", "cpu": "weight - waiting", "waiting": "waiting"}


def clock_time(text: str) -> int:
    text = text.strip().upper()
    try:
        if re.match(r"\d\d?:", text):
            text = f"{datetime.date.today()} {text.zfill(len(text) + 2 - text.index(':'))}"
        return min(max(int(datetime.datetime.fromisoformat(text).timestamp()), 0), END_OF_TIME)
    except ValueError:
        raise argparse.ArgumentTypeError("write a time as 14:30 or '2026-03-01 14:30:05'") from None


def time_ago(text: str) -> int:
    match = re.fullmatch(r"(\d+)([smhd])", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError("write a length of time as 90s, 15m, 2h or 7d")
    return max(int(time.time()) - int(match[1]) * SECONDS_IN[match[2]], 0)


def parse_options() -> argparse.Namespace:
    parser = Parser("", "Print the stacks that kiri-fleet-load has loaded, summed and folded. "
                    "Pipe them into kiri-analyze for any report.")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--from", dest="since", type=clock_time, default=0, metavar="TIME",
                       help="14:30 today, or '2026-03-01 14:30:05'; local unless it ends in Z")
    start.add_argument("--last", dest="since", type=time_ago, metavar="LENGTH",
                       help="start that long ago: 90s, 15m, 2h or 7d")
    parser.add_argument("--to", dest="until", type=clock_time, default=END_OF_TIME, metavar="TIME",
                        help="stop before that time")
    for column in "host", "process":
        parser.add_argument(f"--{column}", action="append", default=[], metavar="GLOB",
                            help=f"keep only each {column} of that name; may be repeated")
    parser.add_argument("--group", choices=["host", "process"], type=str.lower, metavar="WHAT",
                        help="put the host or process at the root of each stack")
    parser.add_argument("--metric", default=TIME, metavar="NAME",
                        help="time (default), or another that the traces hold")
    parser.add_argument("--time", choices=TIMES, default="both", type=str.lower, metavar="KIND",
                        help="cpu, waiting or both (default), of --wall traces")
    parser.add_argument("--unit", choices=["ns"], type=str.lower, metavar="ns",
                        help="print exact times for kiri-analyze --unit ns, and not samples")
    options = parser.parse_args()
    if options.since >= options.until:
        parser.error("--to must be later than the start")
    if options.metric.lower() != TIME and (options.unit or options.time != "both"):
        parser.error("--time and --unit are for time; another metric is printed in its own unit")
    return options


def matching(column: str, globs: list[str]) -> Sql:
    wildcards = str.maketrans({"*": "%", "?": "_", "%": r"\%", "_": r"\_", "\\": r"\\"})
    tests = [f"{column} LIKE {literal(glob.translate(wildcards))}" for glob in globs]
    return Sql(f"({' OR '.join(tests or ['1 = 1'])})")


def check_waiting(quality: dict[str, int], kind: str) -> None:
    if kind == "waiting" and not quality["with_waiting"]:
        raise Failure("cannot show waiting time: none of these traces was recorded with --wall")
    if kind != "cpu" and 0 < quality["with_waiting"] < quality["traces"]:
        notice(f"warning: only {quality['with_waiting']:,} of {quality['traces']:,} traces "
               "recorded waiting time; --time cpu compares like with like")


def warn_of_losses(quality: dict[str, int]) -> None:
    if quality["lost"]:
        notice(f"warning: {quality['lost']:,} samples were lost while these traces were recorded")
    if quality["incomplete"]:
        notice(f"warning: {quality['incomplete']:,} of {quality['traces']:,} traces are damaged or "
               "were cut short")


def has_heavy_samples(rows: list[dict[str, Any]], rate: int) -> bool:
    """As those of large stacks are. A period varies by up to an eighth."""
    period = SECOND // rate
    surplus = sum(max(0, int(row["amount"]) - int(row["sample_count"]) * period * 8 // 7)
                  for row in rows)
    return surplus > max(8 * period, sum(int(row["amount"]) for row in rows) // 100)


def choose_counts(rows: list[dict[str, Any]], quality: dict[str, int], exact: bool) -> list[int]:
    """Samples, if they all stand for the same time. Otherwise whole periods of the fastest rate."""
    if not exact and not quality["with_waiting"] and (
            quality["lowest_rate"] == quality["highest_rate"]
            and not has_heavy_samples(rows, quality["highest_rate"])):
        return [int(row["sample_count"]) for row in rows]

    period = 1 if exact else SECOND // quality["highest_rate"]
    counts, remainder = [], period // 2
    for row in rows:
        count, remainder = divmod(int(row["amount"]) + remainder, period)
        counts.append(count)
    return counts


class Selection:
    """One metric of the hosts and times that the options choose."""

    def __init__(self, database: Database, options: argparse.Namespace, metric: str) -> None:
        self.database, self.options = database, options
        self.fields = {"since": options.since, "until": options.until,
                       "hosts": matching("host", options.host), **tables_of(metric)}
        self.fields["chosen_loads"] = statement("chosen_loads", **self.fields)

    def select(self, query: str, **more: str) -> list[dict[str, Any]]:
        return list(self.database.select(statement(query, **self.fields, **more)))

    def quality(self) -> dict[str, int]:
        return {name: int(value) for row in self.select("quality") for name, value in row.items()}

    def stacks(self, amount: str, is_level: bool = False) -> list[dict[str, Any]]:
        rows = self.select(
            "folded", group=Sql(self.options.group) if self.options.group else "",
            amount=Sql(amount), processes=matching("process", self.options.process),
            files=statement("last_files", **self.fields) if is_level else Sql("1 = 1"))
        if not rows:
            raise Failure("the traces of those hosts and times hold no such samples")
        return rows


def find_metric(recorded: list[dict[str, Any]], name: str) -> dict[str, Any]:
    found = [row for row in recorded if row["metric"].lower() == name.lower()]
    if not found:
        names = ", ".join(dict.fromkeys([TIME] + [row["metric"] for row in recorded]))
        raise Failure(f"cannot show {name}: for those hosts and times there is only {names}")
    if len(found) > 1:
        meanings = " and ".join(f"a {row['kind']} of {row['unit']}" for row in found)
        raise Failure(f"cannot sum {name}, which is {meanings}; select fewer hosts or times")
    return found[0]


def query_metric(of_time: Selection, everything: dict[str, int]) -> list[dict[str, Any]]:
    metric = find_metric(of_time.select("metrics"), of_time.options.metric)
    selection = Selection(of_time.database, of_time.options, metric["metric"])
    quality, is_level = selection.quality(), metric["kind"] == "level"
    sources = "hosts" if is_level else "traces"
    if quality[sources] < everything[sources]:
        notice(f"warning: only {quality[sources]:,} of {everything[sources]:,} {sources} have "
               f"{metric['metric']} for those times")
    warn_of_losses(quality)
    return selection.stacks("weight", is_level)


def main() -> bool:
    options = parse_options()
    of_time = Selection(Database(options.url), options, TIME)
    quality = of_time.quality()
    if not quality.get("traces"):
        raise Failure("no trace was loaded for those hosts and times")
    if options.metric.lower() == TIME:
        check_waiting(quality, options.time)
        warn_of_losses(quality)
        rows = of_time.stacks(TIMES[options.time])
        counts = choose_counts(rows, quality, exact=bool(options.unit))
    else:
        rows = query_metric(of_time, quality)
        counts = [int(row["amount"]) for row in rows]

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for row, count in zip(rows, counts):
        root = (row["root"].replace(";", r"\x3b") or "[unnamed]") + ";" if options.group else ""
        if count:
            sys.stdout.buffer.write(f"{root}{row['stack']} {count}\n".encode())
    sys.stdout.buffer.flush()
    return True


if __name__ == "__main__":
    run(main)
