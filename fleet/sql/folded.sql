SELECT {group} AS root, stack, sum({nanoseconds}) AS nanoseconds, sum(samples) AS sample_count
FROM stacks
WHERE time >= toDateTime({since}) AND time < toDateTime({until}) AND {hosts} AND {processes}
    AND (host, trace, attempt) GLOBAL IN (SELECT host, trace, chosen FROM ({chosen_loads}))
GROUP BY root, stack
HAVING nanoseconds > 0
ORDER BY root, stack
