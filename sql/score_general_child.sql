-- The first rule that a present value meets decides.
coalesce(list_filter(split.rules, lambda rule: CASE
    WHEN rule.comparison = '<' THEN
        coalesce({number} >= rule.low, {number} IS NOT NULL) AND coalesce({number} < rule.high, TRUE)
    WHEN {text} IS NOT NULL THEN list_contains(rule.levels, {text}) = (rule.comparison = 'in')
END)[1].id, split.missing_id)
