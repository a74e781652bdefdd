-- For each scored row, the inputs whose steps pushed its score most, each with its strongest step.
WITH indb_leaves AS (
    SELECT rowid AS row_id, unnest({roots}) + unnest(leaves)::INTEGER * {classes} + decided AS id
    FROM (SELECT rowid, leaves, {decided} AS decided FROM {scored})
),
-- A row of pushes holds a block of inputs side by side, which is quicker to add up than a row for each.
indb_blocks AS (
    SELECT row_id, list_filter([{inputs}], lambda input: input.weakness < 0) AS inputs
    FROM indb_leaves JOIN {pushes} USING (id)
    GROUP BY row_id, block
)
SELECT row_id, list_sort(flatten(list(inputs)), 'ASC')[:{count}] AS best
FROM indb_blocks
GROUP BY row_id
