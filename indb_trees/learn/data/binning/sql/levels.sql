-- The heaviest levels of each input. Most values that occur only once are merged, before any sort, into a NULL.
SELECT input, x, n, copies, distinct_values, singles, doubles, triples
FROM (
    SELECT *, row_number() OVER (PARTITION BY input ORDER BY x IS NULL DESC, n DESC, x ASC) AS place,
        sum(merged) OVER whole AS distinct_values,
        sum(merged * (copies = 1)::INTEGER) OVER whole AS singles,
        sum((copies = 2)::INTEGER) OVER whole AS doubles,
        sum((copies = 3)::INTEGER) OVER whole AS triples
    FROM (
        SELECT input, x, sum(n)::BIGINT AS n, max(copies) AS copies, count(*) AS merged
        FROM (SELECT input, CASE WHEN copies > 1 OR {is_example} THEN x END AS x, n, copies FROM ({values}) AS q) AS q
        GROUP BY input, x
    ) AS q
    WINDOW whole AS (PARTITION BY input)
) AS q
WHERE place <= {most}
ORDER BY input ASC, place ASC
