-- Scores rows by joining them to a model's node table, once for each level of the trees.
-- Each row is paired with each tree, and score_step.sql moves every pair one level down.
WITH indb_rows AS MATERIALIZED (
    SELECT row_number() OVER () AS row_id, * FROM ({rows}) AS q
),
indb_nodes AS MATERIALIZED (
    SELECT (tree::BIGINT << 32) + node AS id, (tree::BIGINT << 32) + parent AS parent_id, *
    FROM (SELECT 0 AS rank, * FROM ({nodes}) AS q UNION ALL SELECT output + 1, * FROM ({surrogates}) AS q) AS q
    WHERE tree < {tree_count}
),
-- The rules of a split's own branches have rank 0, and each surrogate's the next.
indb_rules AS (
    SELECT *, {slot} AS slot FROM indb_nodes WHERE node > 0
),
-- Each level that a rule lists, so that a join finds it among any number.
indb_levels AS MATERIALIZED (
    SELECT parent_id, rank, id, unnest(from_json(levels, '["VARCHAR"]')) AS level
    FROM indb_nodes
    WHERE comparison = 'in'
),
indb_splits AS MATERIALIZED (
{splits}
),
indb_leaves AS (
    SELECT id, tree, output, value, weight, list_transform(totals, lambda n: {class_share}) AS shares
    FROM (SELECT *, from_json(class_totals, '["DOUBLE"]') AS totals FROM indb_nodes WHERE is_leaf) AS q
),
indb_level_0 AS (
    SELECT row_id, {values}, tree << 32 AS id FROM indb_rows CROSS JOIN range({tree_count}) AS trees (tree)
){steps},
indb_scores AS (
    SELECT row_id, {scores}
    FROM indb_level_{depth} LEFT JOIN indb_leaves USING (id)
    GROUP BY {groups}
)
SELECT {carried} indb_scores.* EXCLUDE (row_id)
FROM indb_scores JOIN indb_rows USING (row_id)
ORDER BY {order}
