-- Train on made-up loans, then score new ones. Run: indb-trees -f examples/loans.sql
CREATE TABLE loans AS
SELECT i AS loan_id,
       CASE WHEN i % 17 > 0 THEN 20000 + i * 7919 % 80000 END AS income,
       12 * (1 + i * 31 % 5) AS term,
       ['north', 'south', 'east', 'west'][i * 13 % 4 + 1] AS region,
       CASE WHEN coalesce(income, 30000) > 700 * term + 15000 * (region = 'south')::INTEGER
            THEN 'yes' ELSE 'no' END AS repaid
FROM range(3000) AS r(i);

SELECT * FROM XGBoost (
  ON (SELECT * FROM loans WHERE loan_id < 2500) AS InputTable
  OUT TABLE OutputTable (loan_model)
  USING ResponseColumn('repaid') IDColumn('loan_id') IterNum(30)
) AS dt;

SELECT l.region, avg((p.prediction = l.repaid)::INTEGER) AS accuracy, avg(p.prob) AS confidence
FROM XGBoostPredict (
  ON (SELECT * FROM loans WHERE loan_id >= 2500)
  ON loan_model AS Model DIMENSION
  USING IDColumn('loan_id') OutputProb('true')
) AS p
JOIN loans l USING (loan_id)
GROUP BY l.region
ORDER BY l.region;
