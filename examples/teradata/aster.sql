-- Aster's spelling. After load.py: indb-trees penguins.duckdb --dialect teradata -f aster.sql
CREATE FACT TABLE known DISTRIBUTE BY HASH(id) AS SELECT * FROM penguins WHERE id % 4 <> 0;
CREATE FACT TABLE unknown DISTRIBUTE BY HASH(id) AS SELECT * FROM penguins WHERE id % 4 = 0;

SELECT * FROM Forest_Drive (
  ON (SELECT 1) PARTITION BY 1
  InputTable('known') OutputTable('species_forest') Response('species') NumTrees(30) Max_Depth(6)
  NumericInputs('bill_length_mm', 'bill_depth_mm', 'flipper_length_mm') CategoricalInputs('island')
);

SELECT variable, sum(importance) / 30 AS importance
FROM Forest_Analyze (ON species_forest)
GROUP BY variable
ORDER BY 2 DESC;

CREATE TABLE guesses DISTRIBUTE BY HASH(id) AS
SELECT * FROM Forest_Predict (ON unknown Forest('species_forest') IdCol('id') Accumulate('species'));

SELECT * FROM ConfusionMatrix (
  ON guesses PARTITION BY 1 ObsColumn('species') PredictColumn('prediction') OutputTable('confusion')
);

SELECT CAST("value" AS FLOAT) AS accuracy FROM confusion_2 WHERE "key" = 'Accuracy';
