,
indb_level_{level} AS (
    SELECT row_id, {values}, CASE WHEN split.parent_id IS NULL THEN pair.id ELSE
{child}
    END AS id
    FROM indb_level_{previous} AS pair LEFT JOIN indb_splits AS split ON split.parent_id = pair.id{level_joins}
)
