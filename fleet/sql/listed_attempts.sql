SELECT attempt
FROM {loads}
WHERE until >= toDateTime({since}) AND host = {host} AND trace = {trace} AND total = {total}
    AND {of_metric}
