-- A tree from key-value input, as Teradata's DecisionTree takes it. Run: indb-trees -f examples/key_value.sql
CREATE TABLE visits AS
SELECT i AS visit_id, (i * 37 % 60)::VARCHAR AS minutes, ['phone', 'laptop', 'tablet'][i % 3 + 1] AS device,
       CASE WHEN i * 37 % 60 > 20 AND device <> 'phone' THEN 'buys' ELSE 'leaves' END AS outcome
FROM range(600) AS r(i);

CREATE TABLE facts AS UNPIVOT (SELECT visit_id, minutes, device FROM visits) ON minutes, device INTO NAME fact VALUE val;

SELECT * FROM DecisionTree (
  ON facts AS AttributeTable
  ON (SELECT visit_id, outcome FROM visits) AS ResponseTable
  ON (SELECT 'device' AS attribute) AS CategoricalAttributeTable
  OUT TABLE OutputTable (visit_tree)
  USING IDColumns('visit_id') AttributeNameColumns('fact') AttributeValueColumn('val') ResponseColumn('outcome')
) AS dt;

SELECT avg((pred_label = outcome)::INTEGER) AS accuracy
FROM DecisionTreePredict (
  ON facts AS AttributeTable PARTITION BY visit_id
  ON visit_tree AS Model DIMENSION
  USING AttrTablePIDColumns('visit_id') AttrTableGroupByColumns('fact') AttrTableValColumn('val')
) AS p
JOIN visits USING (visit_id);
