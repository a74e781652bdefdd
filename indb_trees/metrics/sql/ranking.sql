-- How well a score ranks positive rows above negative ones, for each model: the area under the ROC curve, in which a
-- tie counts half, and the Kolmogorov-Smirnov statistic. The rows have model, score, positive and negative (weights).
WITH indb_scores AS (
    SELECT model, score, sum(positive)::{double} AS positive, sum(negative)::{double} AS negative
    FROM {rows}
    GROUP BY model, score
),
indb_running AS (
    SELECT *, sum(positive) OVER below AS positives, sum(negative) OVER below AS negatives
    FROM indb_scores
    WINDOW below AS (PARTITION BY model ORDER BY score ASC ROWS UNBOUNDED PRECEDING)
),
indb_totals AS (
    SELECT model, nullif(sum(positive), 0) AS all_positives, nullif(sum(negative), 0) AS all_negatives
    FROM indb_scores
    GROUP BY model
)
SELECT model,
    sum((positive / all_positives) * ((negatives - negative / 2) / all_negatives)) AS auc,
    max(abs(positives / all_positives - negatives / all_negatives)) AS ks
FROM indb_running JOIN indb_totals USING (model)
GROUP BY model
