-- A row that fails the first branch's rule takes the next node.
split.id + 1 - coalesce(CASE
    WHEN split.high IS NOT NULL THEN {number} < split.high
    WHEN split.comparison = '<' THEN {number} IS NOT NULL
    WHEN {text} IS NOT NULL THEN CASE split.comparison WHEN 'in' THEN {listing} IS NOT NULL ELSE {listing} IS NULL END
END, split.missing)::INTEGER
