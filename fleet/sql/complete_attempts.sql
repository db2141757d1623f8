-- The attempts whose rows of this trace have all arrived, the latest first.
SELECT attempt
FROM {stacks}
WHERE time BETWEEN toDateTime({since}) AND toDateTime({until})
    AND host = {host} AND trace = {trace} AND {of_metric}
GROUP BY attempt
HAVING count() = {rows} AND sum(weight) = {total}
ORDER BY attempt DESC
