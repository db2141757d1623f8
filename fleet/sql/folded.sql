SELECT {group} AS root, stack, sum({amount}) AS amount, sum(samples) AS sample_count
FROM {stacks}
WHERE time >= toDateTime({since}) AND time < toDateTime({until}) AND {hosts} AND {processes}
    AND {of_metric} AND {files}
    AND (host, trace, attempt) GLOBAL IN (SELECT host, trace, chosen FROM ({chosen_loads}))
GROUP BY root, stack
HAVING amount > 0
ORDER BY root, stack
