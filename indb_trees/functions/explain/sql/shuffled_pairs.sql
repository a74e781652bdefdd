-- For each row and each shuffle, the donor from which it takes a value. A row gives in proportion to its weight, as its
-- copies would. The donors lie end to end on a line, and the takers stand along it at even steps, in a random order.
WITH indb_line AS (
    SELECT NULL AS place, place AS donor,
        sum(w * stands_for) OVER (ORDER BY place ASC) / sum(w * stands_for) OVER () AS spot
    FROM {rows}
    UNION ALL
    SELECT place, NULL AS donor, (row_number() OVER (ORDER BY {draw} ASC) - 0.5e0) / {pairs} AS spot
    FROM {rows} CROSS JOIN {shuffles} AS shuffles (shuffle)
)
SELECT place, donor
FROM (SELECT place, min(donor) OVER (ORDER BY spot DESC) AS donor FROM indb_line) AS q
WHERE place IS NOT NULL
