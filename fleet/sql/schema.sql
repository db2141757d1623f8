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
