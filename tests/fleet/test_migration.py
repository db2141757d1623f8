"""Tables of schema 1 open whole, before and after they are brought up to date."""
import re
from collections import Counter
from pathlib import Path

import pytest

from support.clickhouse import cluster
from support.fleet import load, queried, query
from support.known_profiles import memory_trace
from support.programs import ROOT
from support.traces import Trace, folded

pytestmark = pytest.mark.full
STORED = ROOT / "tests/lib/samples/version-1.trace"
SCHEMA_1 = (Path(__file__).parent / "samples/schema-1.sql").read_text().split(";\n")[:-1]

# As the manual of release 0.1.0 gives it.
SECONDS_BY_HOST = """
    SELECT host, sum(weight) / 1e9 AS seconds
    FROM kiri.stacks
    WHERE (host, trace, attempt) GLOBAL IN (
        SELECT host, trace, argMax(attempt, (total, attempt)) FROM kiri.loads GROUP BY host, trace)
    GROUP BY host"""


def restore(server, database, statements):
    server.sql(f"CREATE DATABASE {database}")
    for statement in statements:
        server.sql(re.sub(r"(EXISTS|INTO) ", rf"\1 {database}.", statement))


def test_schema_1(server, tmp_path):
    restore(server, "kiri", SCHEMA_1)
    url, memory = server.url("kiri"), memory_trace(tmp_path / "memory.trace", start_second=60)
    both = Counter(folded(STORED)) + Counter(folded(memory))
    assert queried(url) == folded(STORED) and "3 samples were lost" in query(url).stderr
    assert "loaded already" in load(url, STORED).stderr
    for refusal in load(url, memory, status=1), query(url, "--metric", "live", status=1):
        assert "kiri-fleet-load --create" in refusal.stderr
    assert queried(url) == both

    for _ in range(2):
        load(url, "--create", STORED, memory)
        assert queried(url) == both
        assert queried(url, "--metric", "allocated") == folded(memory, "--metric", "allocated")
        assert server.sql(SECONDS_BY_HOST) == "host\t2.1"


def test_shards_of_schema_1(tmp_path):
    traces = [memory_trace(tmp_path / f"{index}.trace", host=f"web{index}") for index in range(4)]
    old = Trace(host="old").sample("main;serve", 10).write(tmp_path / "old.trace")
    with cluster(tmp_path, 2) as shards:
        for shard in shards:
            restore(shard, "kiri_shard", SCHEMA_1[:2])
            restore(shard, "kiri", [
                f"CREATE TABLE IF NOT EXISTS {table} AS kiri_shard.{table} ENGINE = "
                f"Distributed(kiri, kiri_shard, {table}, cityHash64(host))"
                for table in ("stacks", "loads")])
        load(shards[0].url("kiri"), old)
        for shard in shards:
            load(shard.url("kiri_shard"), "--create")
            load(shard.url("kiri"), "--create-distributed")
        for shard in shards:
            load(shard.url("kiri"), *traces)
            for metric in "time", "allocated", "live":
                assert queried(shard.url("kiri"), "--metric", metric) \
                    == folded(tmp_path, "--metric", metric)
