-- The first rule that a present value meets decides.
coalesce(list_filter(split.rules, lambda rule: CASE
    WHEN rule.comparison = '<' THEN
        coalesce({number} >= rule.low, {number} IS NOT NULL) AND coalesce({number} < rule.high, TRUE)
    WHEN rule.comparison = 'in' THEN {listing} = rule.id
    WHEN rule.comparison = 'not in' THEN {text} IS NOT NULL AND {listing} IS NULL
END)[1].id, split.missing_id)
