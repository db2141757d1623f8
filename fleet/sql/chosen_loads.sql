-- One attempt of each trace in a selection: the fullest, and of equals the latest.
SELECT
    host,
    trace,
    argMax(attempt, {fullness}) AS chosen,
    max(lost) AS lost_samples,
    argMax(whole, {fullness}) AS is_whole,
    any(frequency) AS rate,
    any(wall) AS has_waiting
FROM {loads}
WHERE until >= toDateTime({since}) AND since < toDateTime({until}) AND {hosts} AND {of_metric}
GROUP BY host, trace
