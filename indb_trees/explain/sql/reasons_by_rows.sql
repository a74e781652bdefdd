-- For each scored row, the inputs whose steps pushed its score most, each with its strongest step.
WITH indb_inputs AS (
    SELECT row_id, slot, max(step) AS step, {strength} AS strength
    FROM ({leaves}) AS q1 JOIN {pushes} USING (id)
    GROUP BY row_id, slot
),
indb_ranked AS (
    SELECT *, row_number() OVER (PARTITION BY row_id ORDER BY strength DESC, slot ASC) AS place
    FROM indb_inputs
    WHERE strength > 0
)
SELECT row_id, {items}
FROM indb_ranked
GROUP BY row_id
