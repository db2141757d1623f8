-- The metrics other than time that a selection holds.
SELECT metric, unit, kind
FROM metric_loads
WHERE until >= toDateTime({since}) AND since < toDateTime({until}) AND {hosts}
GROUP BY metric, unit, kind
ORDER BY metric, unit, kind
