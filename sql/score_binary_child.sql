-- A row that fails the first branch's rule takes the next node.
split.id + 1 - coalesce(CASE
    WHEN split.high IS NOT NULL THEN {number} < split.high
    WHEN split.comparison = '<' THEN {number} IS NOT NULL
    WHEN {text} IS NOT NULL THEN list_contains(split.levels, {text}) = (split.comparison = 'in')
END, split.missing)::INTEGER
