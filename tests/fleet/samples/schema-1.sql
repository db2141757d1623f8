-- Schema 1, as release 0.1.0 created it, after it loaded tests/lib/samples/version-1.trace.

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

INSERT INTO stacks VALUES
    (1772323200, 'host', 100, 'app', '[truncated];app+0x1040', 5000000, 0, 5, 1772323200000000000, 7),
    (1772323200, 'host', 100, 'app', 'main;cost;mix', 30000000, 0, 30, 1772323200000000000, 7),
    (1772323200, 'host', 100, 'app', 'main;sleep', 50000000, 50000000, 1, 1772323200000000000, 7),
    (1772323200, 'host', 100, 'app', 'main;read;vfs_read_[k]', 10000000, 0, 10, 1772323200000000000, 7),
    (1772323200, 'host', 100, 'app', '\'Elixir.Demo\':run/1;Data.Map.insert;hot', 5000000, 0, 5,
     1772323200000000000, 7);

INSERT INTO loads VALUES
    ('host', 1772323200000000000, 7, 1772323200, 1772323200, 100000000, 3, 1, 1000, 1);
