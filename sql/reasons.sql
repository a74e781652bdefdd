-- For each scored row, the inputs whose steps pushed its score most, each with its strongest step.
WITH indb_leaves AS (
    SELECT rowid AS row_id, unnest({roots}) + unnest(leaves)::INTEGER * {classes} + decided AS id
    FROM (SELECT rowid, leaves, {decided} AS decided FROM {scored})
),
indb_inputs AS (
    SELECT row_id, slot, {strength} AS strength, max(step) AS step
    FROM indb_leaves JOIN {pushes} USING (id)
    GROUP BY row_id, slot
)
SELECT row_id, list_sort(list(struct_pack(weakness := -strength::FLOAT, slot, step)), 'ASC')[:{count}] AS best
FROM indb_inputs
WHERE strength > 0
GROUP BY row_id
