SELECT
    count() AS traces,
    uniqExact(host) AS hosts,
    sum(lost_samples) AS lost,
    countIf(is_whole = 0) AS incomplete,
    min(rate) AS lowest_rate,
    max(rate) AS highest_rate,
    countIf(has_waiting = 1) AS with_waiting
FROM ({chosen_loads})
