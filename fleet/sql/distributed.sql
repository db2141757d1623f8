-- Presents the shards of the cluster `kiri`, whose tables are in the database `kiri_shard`, as one
-- pair of tables. All that one host records stays on one shard.

CREATE TABLE IF NOT EXISTS stacks AS kiri_shard.stacks
ENGINE = Distributed(kiri, kiri_shard, stacks, cityHash64(host));

CREATE TABLE IF NOT EXISTS loads AS kiri_shard.loads
ENGINE = Distributed(kiri, kiri_shard, loads, cityHash64(host));
