-- Any split is a list of rules: its branches' own, then each surrogate's.
SELECT parent_id, min(id) FILTER (missing) AS missing_id, {level_slots},
    list(struct_pack(id, rank, slot, comparison, low, high) ORDER BY rank ASC, id ASC) AS rules
FROM indb_rules
GROUP BY parent_id
