-- A condition: a level is told by the last selected file of each recording.
(host, trace) GLOBAL IN (
    SELECT host, max(trace)
    FROM metric_loads
    WHERE until >= toDateTime({since}) AND since < toDateTime({until}) AND {hosts} AND {of_metric}
    GROUP BY host, recording)
