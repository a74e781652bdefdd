-- A split in two is the rule of its first branch.
SELECT parent_id, id, {slot} AS slot, comparison, high, missing, from_json(levels, '["VARCHAR"]') AS levels
FROM indb_nodes
WHERE node > 0
QUALIFY node = min(node) OVER (PARTITION BY parent_id)
