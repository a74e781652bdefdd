-- A split in two is the rule of its first branch.
SELECT parent_id, id, slot, comparison, high, missing, {level_slots}
FROM indb_rules
QUALIFY id = min(id) OVER (PARTITION BY parent_id)
