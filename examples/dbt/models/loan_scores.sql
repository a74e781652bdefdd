{{ config(materialized='view') }}

SELECT * FROM XGBoostPredict (
  ON (SELECT * FROM {{ ref('loans') }} WHERE loan_id >= 1500)
  ON {{ ref('loan_model') }} AS Model
  USING IDColumn('loan_id') Accumulate('repaid') OutputProb('true')
)
