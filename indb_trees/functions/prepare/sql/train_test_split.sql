-- Marks each row as one to train on or not. A unit is an id with all its rows, or a row that has no id.
WITH indb_input AS (SELECT * FROM {rows}),
indb_rows AS (
    SELECT {id_key} AS indb_unit, * FROM indb_input WHERE {has_id}
    UNION ALL
    SELECT CASE row_number() OVER indb_copies WHEN 1 THEN {content_key} ELSE {copy_key} END, *
    FROM indb_input
    WHERE NOT ({has_id})
    WINDOW indb_copies AS (PARTITION BY {content_key} ORDER BY {content_key} ASC)
),
indb_parts AS (
    SELECT indb_unit AS unit, count(*) AS size, {stratum} AS stratum, {stratum_size} AS stratum_size
    FROM (SELECT indb_unit{strata_items} FROM indb_rows) AS q
    GROUP BY indb_unit{strata}
),
-- A unit with rows in several strata belongs to the smallest. Units of like size come together, in a random order.
indb_units AS (
    SELECT unit, row_number() OVER (ORDER BY home % 2147483648 ASC, magnitude ASC, {draw} ASC, unit ASC) AS place
    FROM (
        SELECT unit, min(stratum_size * 2147483648 + stratum) AS home, floor(ln(sum(size) * 1.1e0) * 1.5e0) AS magnitude
        FROM indb_parts
        GROUP BY unit
    ) AS q
),
-- A unit trains whenever the count so far falls behind its share.
indb_dealt AS (
    SELECT unit, place, floor(place * {share} + 0.500000001e0) > floor((place - 1) * {share} + 0.500000001e0) AS trains
    FROM indb_units
),
-- So does the first unit of a stratum that would have none.
indb_added AS (
    SELECT DISTINCT min(place) AS place
    FROM indb_dealt JOIN indb_parts USING (unit)
    WHERE {is_stratified}
    GROUP BY stratum
    HAVING NOT bool_or(trains)
)
SELECT {flag}, {columns}
FROM indb_rows
JOIN (
    SELECT unit AS indb_unit, trains OR indb_added.place IS NOT NULL AS indb_trains
    FROM indb_dealt LEFT JOIN indb_added ON indb_added.place = indb_dealt.place
) AS indb_flags USING (indb_unit)
