,
indb_level_{level} AS (
    SELECT row_id, {values}, CASE
        WHEN split.id IS NULL THEN pair.id
        WHEN split.comparison = '<' THEN split.id + 1 - coalesce(
            CASE WHEN split.high IS NULL THEN {number} = {number} ELSE {number} < split.high END,
            split.missing)::INTEGER
        ELSE split.id + 1 - coalesce(
            list_contains(split.levels, {text}) = (split.comparison = 'in'),
            split.missing)::INTEGER
        END AS id
    FROM indb_level_{previous} AS pair LEFT JOIN indb_splits AS split ON split.parent_id = pair.id
)
