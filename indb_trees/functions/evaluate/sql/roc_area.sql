-- Each model's area under the ROC curve, from the mean rank of its positive rows. Tied rows share their ranks.
-- Rows that have no weights need only this one sort, where ranking.sql groups them as well.
SELECT model,
    ((sum(positive * least_rank) + count(*) * sum(positive * share_upto)) / 2 - sum(positive) * (sum(positive) + 1) / 2)
        / nullif(sum(positive) * (count(*) - sum(positive)), 0) AS auc
FROM (
    SELECT model, positive::{double} AS positive, rank() OVER scores AS least_rank, cume_dist() OVER scores AS share_upto
    FROM {rows}
    WINDOW scores AS ({partition} ORDER BY score ASC)
) AS q
GROUP BY model
