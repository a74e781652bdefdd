-- Made-up loans.
SELECT i AS loan_id, i * 7919 % 1000 AS income, 'area ' || i % 4 AS region, income > 300 + 100 * (i % 4) AS repaid
FROM range(2000) AS r(i)
