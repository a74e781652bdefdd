-- DuckDB's form of reasons_by_rows.sql.
-- A row of pushes holds a block of inputs side by side, which is quicker to add up than a row for each.
WITH indb_blocks AS (
    SELECT row_id, list_filter([{inputs}], lambda input: input.weakness < 0) AS inputs
    FROM ({leaves}) AS q1 JOIN {pushes} USING (id)
    GROUP BY row_id, block
)
SELECT row_id, {items}
FROM (SELECT row_id, list_sort(flatten(list(inputs)), 'ASC') AS best FROM indb_blocks GROUP BY row_id) AS q
