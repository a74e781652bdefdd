-- For each model and each threshold i / last: the shares of positive and of negative rows that score at least that.
WITH indb_counts AS (
    SELECT model, nearest - (score < nearest / {last})::INTEGER AS step,
        sum(positive) AS positive, count(*) - sum(positive) AS negative
    FROM (SELECT *, {nearest} AS nearest FROM {rows}) AS q
    GROUP BY 1, 2
)
SELECT model, step / {last} AS threshold_value,
    coalesce(sum(positive) OVER above, 0) * {one} / nullif(sum(positive) OVER whole, 0) AS tpr,
    coalesce(sum(negative) OVER above, 0) * {one} / nullif(sum(negative) OVER whole, 0) AS fpr
FROM (SELECT DISTINCT model FROM indb_counts) AS q CROSS JOIN {steps} AS steps (step)
LEFT JOIN indb_counts USING (model, step)
WINDOW whole AS (PARTITION BY model), above AS (PARTITION BY model ORDER BY step DESC)
