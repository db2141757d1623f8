-- Each attempt to load a trace inserts all its rows into `stacks` and then, once the server is seen
-- to hold them, one row into `loads`. A query reads one listed attempt of each trace, so neither an
-- insert that was cut short nor one that was repeated can change a total.

CREATE TABLE IF NOT EXISTS stacks (
    time DateTime,
    host String,
    pid UInt32,
    process String,
    stack String,   -- folded: the outermost function first, joined by semicolons
    weight UInt64,  -- nanoseconds, running and waiting
    waiting UInt64, -- those of them that were off the CPU
    samples UInt64,
    trace UInt64,   -- when the file began, in nanoseconds, which identifies it on its host
    attempt UInt64
) ENGINE = MergeTree
PARTITION BY toYYYYMMDD(time)
ORDER BY (toStartOfHour(time), host, process, stack, time);

CREATE TABLE IF NOT EXISTS loads (
    host String,
    trace UInt64,
    attempt UInt64,
    since DateTime, -- the first and the last second of the trace
    until DateTime,
    total UInt64,   -- the sum of its weights
    lost UInt64,    -- samples
    whole UInt8,    -- 0 if the file was damaged, or its daemon was killed
    frequency UInt32,
    wall UInt8      -- 1 if waiting time was recorded
) ENGINE = MergeTree
PARTITION BY toYYYYMMDD(until)
ORDER BY (host, trace);

-- Other metrics have a pair of their own, so that no query of time sums bytes as nanoseconds. Each
-- metric of a trace is loaded as a trace is.

CREATE TABLE IF NOT EXISTS metric_stacks (
    time DateTime,
    host String,
    pid UInt32,
    process String,
    stack String,
    weight UInt64,  -- in the metric's unit
    samples UInt64,
    trace UInt64,
    attempt UInt64,
    metric String
) ENGINE = MergeTree
PARTITION BY toYYYYMMDD(time)
ORDER BY (metric, toStartOfHour(time), host, process, stack, time);

CREATE TABLE IF NOT EXISTS metric_loads (
    host String,
    trace UInt64,
    attempt UInt64,
    since DateTime,   -- for a level, both are the trace's last second, as are all its rows
    until DateTime,
    total UInt64,
    lost UInt64,
    whole UInt8,
    frequency UInt32,
    wall UInt8,
    metric String,
    unit String,      -- bytes, events or nanoseconds
    kind String,      -- flow, which adds up over time, or level, which is held at one moment
    recording String, -- what the files of a rotated recording share
    duration UInt64   -- of the trace, in nanoseconds
) ENGINE = MergeTree
PARTITION BY toYYYYMMDD(until)
ORDER BY (host, trace);
