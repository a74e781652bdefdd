-- The ML Engine's spelling. After load.py: indb-trees penguins.duckdb --dialect teradata -f ml_engine.sql
.SET WIDTH 200

CREATE MULTISET TABLE facts AS (
  SEL * FROM Unpivoting (
    ON (SEL id, species, island, bill_length_mm, bill_depth_mm, body_mass_g / 1000 AS kilos FROM penguins)
    USING TargetColumns('island:kilos') Accumulate('id', 'species')
  ) AS dt
) WITH DATA PRIMARY INDEX (id);
COLLECT STATISTICS ON facts COLUMN (id);

CREATE VOLATILE TABLE categories (attribute VARCHAR(30) CHARACTER SET LATIN NOT CASESPECIFIC) ON COMMIT PRESERVE ROWS;
INS categories VALUES ('island');

SEL * FROM DecisionTree (
  ON (SEL * FROM facts WHERE id MOD 4 <> 0) AS AttributeTable
  ON (SEL id, species FROM penguins WHERE id MOD 4 <> 0) AS ResponseTable
  ON categories AS CategoricalAttributeTable
  OUT TABLE OutputTable (species_tree)
  USING IDColumns('id') AttributeNameColumns('attribute') AttributeValueColumn('value_col') ResponseColumn('species')
        NumSplits(20) MaxDepth(4)
) AS dt;

CREATE MULTISET TABLE guesses AS (
  SEL * FROM DecisionTreePredict_MLE (
    ON (SEL * FROM facts WHERE id MOD 4 = 0) AS AttributeTable PARTITION BY id ORDER BY attribute
    ON species_tree AS Model DIMENSION
    USING AttrTableGroupByColumns('attribute') AttrTablePIDColumns('id') AttrTableValColumn('value_col')
          Accumulate('species')
  ) AS dt
) WITH DATA;

SEL TOP 5 * FROM guesses ORDER BY id;

SEL * FROM ConfusionMatrix (
  ON guesses PARTITION BY 1
  OUT TABLE CountTable (counts) OUT TABLE StatTable (figures) OUT TABLE AccuracyTable (by_class)
  USING ObservationColumn('species') PredictColumn('pred_label')
) AS dt;

SEL CAST("value" AS FLOAT) AS accuracy FROM figures WHERE "key" = 'Accuracy';

.QUIT
