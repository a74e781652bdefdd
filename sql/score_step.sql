,
indb_level_{level} AS (
    SELECT row_id, {values}, CASE
        WHEN split.id IS NULL THEN pair.id
        ELSE split.id + 1 - coalesce(CASE
            WHEN split.high IS NOT NULL THEN {number} < split.high
            WHEN split.comparison = '<' THEN {number} IS NOT NULL
            WHEN {text} IS NOT NULL THEN list_contains(split.levels, {text}) = (split.comparison = 'in')
        END, split.missing)::INTEGER
    END AS id
    FROM indb_level_{previous} AS pair LEFT JOIN indb_splits AS split ON split.parent_id = pair.id
)
