-- The TD_ functions. After load.py: indb-trees penguins.duckdb --dialect teradata -f td_functions.sql
CREATE MULTISET VOLATILE TABLE parts AS (
  SELECT * FROM TD_TrainTestSplit (
    ON (
      SELECT id, CASE WHEN species = 'Adelie' THEN 1 ELSE 0 END AS is_adelie,
             bill_length_mm, bill_depth_mm, flipper_length_mm, body_mass_g
      FROM penguins
      WHERE body_mass_g IS NOT NULL
    ) AS InputTable
    USING IDColumn('id') StratifyColumn('is_adelie') TrainSize(0.75) TestSize(0.25) Seed(7)
  ) AS dt
) WITH DATA ON COMMIT PRESERVE ROWS;

CREATE MULTISET TABLE adelie_model AS (
  SELECT * FROM TD_XGBoost (
    ON (SELECT * FROM parts WHERE TD_IsTrainRow = 1) AS InputTable PARTITION BY ANY
    USING InputColumns('[3:]') ResponseColumn('is_adelie') ModelType('classification')
  ) AS dt
) WITH DATA;

REPLACE VIEW guesses AS
SELECT * FROM TD_XGBoostPredict (
  ON (SELECT * FROM parts WHERE TD_IsTrainRow = 0) AS InputTable PARTITION BY ANY
  ON adelie_model AS ModelTable DIMENSION ORDER BY task_index, tree_num, iter, class_num, tree_order
  USING IDColumn('id') ModelType('classification') OutputProb('t') Responses('0', '1') Accumulate('is_adelie')
) AS dt;

SELECT * FROM TD_ROC (
  ON guesses AS InputTable OUT TABLE OutputTable (curve)
  USING ProbabilityColumn('Prob_1') ObservationColumn('is_adelie') PositiveLabel('1')
) AS dt;

SELECT * FROM TD_RegressionEvaluator (
  ON (
    SELECT * FROM TD_DecisionForestPredict (
      ON (SELECT * FROM parts WHERE TD_IsTrainRow = 0) AS InputTable
      ON (
        SELECT * FROM TD_DecisionForest (
          ON (SELECT * FROM parts WHERE TD_IsTrainRow = 1) AS InputTable
          USING InputColumns('[2:5]') ResponseColumn('body_mass_g') NumTrees(20)
        ) AS dt
      ) AS ModelTable DIMENSION
      USING IDColumn('id') Accumulate('body_mass_g')
    ) AS dt
  ) AS InputTable
  USING ObservationColumn('body_mass_g') PredictionColumn('prediction') Metrics('RMSE', 'R2')
) AS dt;

SELECT * FROM TD_ClassificationEvaluator (
  ON guesses AS InputTable OUT VOLATILE TABLE OutputTable (figures)
  USING ObservationColumn('is_adelie') PredictionColumn('Prediction') Labels(0, 1)
) AS dt;
DROP VIEW guesses;

SELECT MetricValue AS accuracy FROM figures WHERE Metric = 'Accuracy';
