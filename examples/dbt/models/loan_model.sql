-- The call returns the model, so dbt owns its table.
SELECT * FROM XGBoost (
  ON (SELECT * FROM {{ ref('loans') }} WHERE loan_id < 1500)
  USING ResponseColumn('repaid') IDColumn('loan_id') IterNum(30) ReturnModel('true')
)
