-- Presents the shards of the cluster `kiri`, whose tables are in the database `kiri_shard`, as one
-- set of tables. All that one host records stays on one shard.

CREATE TABLE IF NOT EXISTS stacks AS kiri_shard.stacks
ENGINE = Distributed(kiri, kiri_shard, stacks, cityHash64(host));

CREATE TABLE IF NOT EXISTS loads AS kiri_shard.loads
ENGINE = Distributed(kiri, kiri_shard, loads, cityHash64(host));

CREATE TABLE IF NOT EXISTS metric_stacks AS kiri_shard.metric_stacks
ENGINE = Distributed(kiri, kiri_shard, metric_stacks, cityHash64(host));

CREATE TABLE IF NOT EXISTS metric_loads AS kiri_shard.metric_loads
ENGINE = Distributed(kiri, kiri_shard, metric_loads, cityHash64(host));
