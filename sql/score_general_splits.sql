-- Any split is a list of rules: its branches' own, then each surrogate's.
SELECT parent_id, min(id) FILTER (missing) AS missing_id,
    list(struct_pack(id, slot, comparison, low, high, levels) ORDER BY rank ASC, id ASC) AS rules
FROM (
    SELECT * REPLACE (from_json(levels, '["VARCHAR"]') AS levels), {slot} AS slot
    FROM (
        SELECT parent_id, id, -1 AS rank, input, comparison, low, high, levels, missing FROM indb_nodes WHERE node > 0
        UNION ALL
        SELECT (tree::BIGINT << 32) + parent, (tree::BIGINT << 32) + node, output, input, comparison, low, high, levels,
            missing
        FROM ({surrogates})
    )
)
GROUP BY parent_id
