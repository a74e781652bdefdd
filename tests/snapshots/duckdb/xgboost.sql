SELECT txid_current();
SELECT txid_current();
SELECT current_database(), current_schema();
SELECT database_name, schema_name, readonly FROM duckdb_schemas() JOIN duckdb_databases() USING (database_name);
SELECT txid_current();
SELECT txid_current();
SELECT * FROM (SELECT * FROM t) LIMIT 0;
SELECT current_database(), current_schema();
SELECT database_name, schema_name, readonly FROM duckdb_schemas() JOIN duckdb_databases() USING (database_name);
SELECT table_type FROM information_schema.tables WHERE [lower(table_catalog), lower(table_schema), lower(table_name)] = [lower('memory'), lower('main'), lower('m')];
SELECT table_type FROM information_schema.tables WHERE [lower(table_catalog), lower(table_schema), lower(table_name)] = [lower('temp'), lower('main'), lower('m')];
EXPLAIN SELECT * FROM (SELECT CAST(NULL AS VARCHAR) AS "message" WHERE FALSE
) AS dt;
SELECT current_setting('threads');
SELECT current_setting('perfect_ht_threshold')::VARCHAR, current_setting('enable_progress_bar')::VARCHAR, current_setting('lock_configuration')::VARCHAR;
SET SESSION perfect_ht_threshold = '16';
SET SESSION enable_progress_bar = 'false';
SELECT txid_current();
SELECT txid_current();
BEGIN;
EXPLAIN (FORMAT json) SELECT * FROM t;
SELECT count(*), count(*) FILTER (WHERE ((CASE WHEN suffix(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') THEN rtrim(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST(response AS VARCHAR) AS VARCHAR) END) COLLATE "binary") IS NOT NULL AND w > 0), sum(w) FILTER (WHERE ((CASE WHEN suffix(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') THEN rtrim(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST(response AS VARCHAR) AS VARCHAR) END) COLLATE "binary") IS NOT NULL AND w > 0), bool_and(TRUE), min(problem), min(coalesce(CAST(w AS VARCHAR), 'NULL or no number')) FILTER (WHERE ((CASE WHEN suffix(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') THEN rtrim(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST(response AS VARCHAR) AS VARCHAR) END) COLLATE "binary") IS NOT NULL AND (w BETWEEN 0 AND 1e+100) IS NOT TRUE), min(CAST(response AS VARCHAR)) FILTER (WHERE FALSE), max(abs(0)) FILTER (WHERE ((CASE WHEN suffix(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') THEN rtrim(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST(response AS VARCHAR) AS VARCHAR) END) COLLATE "binary") IS NOT NULL AND w > 0), bool_and(TRUE) FILTER (WHERE ((CASE WHEN suffix(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') THEN rtrim(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST(response AS VARCHAR) AS VARCHAR) END) COLLATE "binary") IS NOT NULL AND w > 0) FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t);
SELECT DISTINCT ((CASE WHEN suffix(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') THEN rtrim(CAST(CAST(response AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST(response AS VARCHAR) AS VARCHAR) END) COLLATE "binary") FROM (SELECT DISTINCT response FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE) LIMIT 1001;
SELECT 1 FROM (SELECT *, CASE response WHEN CAST('false' AS BOOLEAN) THEN 0 WHEN CAST('true' AS BOOLEAN) THEN 1 END AS y FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE) WHERE has_quirk LIMIT 1;
CREATE TEMPORARY TABLE repeated_0 AS SELECT key AS repeated FROM (SELECT *, CASE response WHEN CAST('false' AS BOOLEAN) THEN 0 WHEN CAST('true' AS BOOLEAN) THEN 1 END AS y FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE) GROUP BY key HAVING count(*) > 1;
SELECT 1 FROM repeated_0 LIMIT 1;
CREATE TEMPORARY TABLE values_1 AS SELECT * FROM (SELECT unnest('[1]'::INTEGER[]) AS input, unnest([x1]) AS x, 1 AS n, 1 AS copies FROM (SELECT *, CASE WHEN k0 IS NOT NULL THEN key END AS group_key FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1 FROM t) WHERE TRUE)) WHERE x IS NOT NULL;
-- The heaviest levels of each input. Most values that occur only once are merged, before any sort, into a NULL.
SELECT input, x, n, copies, distinct_values, singles, doubles, triples
FROM (
    SELECT *, row_number() OVER (PARTITION BY input ORDER BY x IS NULL DESC, n DESC, x ASC) AS place,
        sum(merged) OVER whole AS distinct_values,
        sum(merged * (copies = 1)::INTEGER) OVER whole AS singles,
        sum((copies = 2)::INTEGER) OVER whole AS doubles,
        sum((copies = 3)::INTEGER) OVER whole AS triples
    FROM (
        SELECT input, x, sum(n)::BIGINT AS n, max(copies) AS copies, count(*) AS merged
        FROM (SELECT input, CASE WHEN copies > 1 OR ((hash(xor(hash(hash(x)), hash(hash(CAST('0 examples' AS VARCHAR))))) >> 11)::BIGINT * 1.11022e-16) < 1.66667 THEN x END AS x, n, copies FROM (SELECT input, x, sum(n)::BIGINT AS n, sum(copies) AS copies FROM values_1 WHERE ('[0.0,1.0,0.0]'::DOUBLE[])[input + 1] = 1 GROUP BY input, x))
        GROUP BY input, x
    )
    WINDOW whole AS (PARTITION BY input)
)
WHERE place <= 30001
ORDER BY input ASC, place ASC;
CREATE TEMPORARY TABLE values_2 AS SELECT * FROM (SELECT unnest('[0,2]'::INTEGER[]) AS input, unnest([x0, x2]) AS x, 1 AS n, 1 AS copies FROM (SELECT *, CASE WHEN k0 IS NOT NULL THEN key END AS group_key FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2 FROM t) WHERE TRUE)) WHERE x IS NOT NULL;
SELECT input, min(x), max(x), bool_and(x = floor(x)) FROM values_2 GROUP BY 1;
SELECT input, min(low), max(high), sum(n)::DOUBLE, max(CASE WHEN low < high THEN n ELSE 0 END)::DOUBLE FROM (SELECT *, (sum(n) OVER sorted)::DOUBLE AS after, row_number() OVER sorted AS place, (sum(n) OVER whole)::DOUBLE AS total, count(*) OVER whole AS places FROM (SELECT input, min(x) AS low, max(x) AS high, sum(n) AS n FROM values_2 WHERE ('[1.0,0.0,1.0]'::DOUBLE[])[input + 1] = 1 GROUP BY input, floor((x - ('[0.0,0.0,12.0]'::DOUBLE[])[input + 1]) * ('[888.889,0.0,222.222]'::DOUBLE[])[input + 1])::SMALLINT) WINDOW whole AS (PARTITION BY input), sorted AS (PARTITION BY input ORDER BY low ASC)) GROUP BY input, floor((after - n) * 510 / total) + floor(after * 510 / total) + (place::BIGINT * 510 // places) ORDER BY 1, 2 ASC;
CREATE TEMPORARY TABLE binned_3 AS SELECT key, y::SMALLINT AS y, CAST(coalesce(x0_1 + 1, 0) AS UTINYINT) AS b0, CAST(coalesce((list_position(['east', 'north', 'south'], ((x1) COLLATE "binary")) - 1) + 1, 0) AS UTINYINT) AS b1, CAST(coalesce(x2_2 + 1, 0) AS UTINYINT) AS b2 FROM (SELECT *, x2_1 + (x2 >= ('[18.0,30.0,42.0,nan]'::DOUBLE[])[x2_1 + 1])::INTEGER AS x2_2 FROM (SELECT *, x0_0 + (x0 >= ('[0.5,1.5,2.5,3.5,4.5,5.5,6.5,7.5,8.5,nan]'::DOUBLE[])[x0_0 + 1])::INTEGER AS x0_1, x2_0 + 2 * (x2 >= ('[30.0,42.0,nan,nan]'::DOUBLE[])[x2_0 + 1])::INTEGER AS x2_1 FROM (SELECT *, ('[0,1,1,2,2,3,3,4,4,4,5,5,6,6,7,7,8,8,8,9]'::INTEGER[])[CASE WHEN x0 < 0.5e0 THEN 0 WHEN x0 > 8.5e0 THEN 18 ELSE floor((x0 - 0.5e0) * 2.25e0)::INTEGER END + 1] AS x0_0, CASE WHEN x2 IS NOT NULL THEN 0 END AS x2_0 FROM (SELECT *, CASE response WHEN CAST('false' AS BOOLEAN) THEN 0 WHEN CAST('true' AS BOOLEAN) THEN 1 END AS y FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "repaid" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE))));
COMMIT;
SELECT sum(CAST((1 * (y = 0)::INTEGER) * 3.60288e+16 AS BIGINT)) FROM binned_3;
SELECT sum(CAST((1 * (y = 1)::INTEGER) * 3.60288e+16 AS BIGINT)) FROM binned_3;
ALTER TABLE binned_3 ADD COLUMN odds DOUBLE DEFAULT 0;
UPDATE binned_3 SET odds = 1.14286;
SELECT sum(abs(((1 / (1 + odds)) * (1 - (1 / (1 + odds))) + 1e-16))), sum(abs(y - (1 / (1 + odds)))) FROM binned_3;
SELECT sum(1) FROM binned_3;
ALTER TABLE binned_3 ADD COLUMN node INTEGER DEFAULT 0;
ALTER TABLE binned_3 ADD COLUMN s0 BIGINT DEFAULT 0;
ALTER TABLE binned_3 ADD COLUMN s1 BIGINT DEFAULT 0;
UPDATE binned_3 SET node = 0, s0 = CAST(1 AS BIGINT) + CAST((((1 / (1 + odds)) * (1 - (1 / (1 + odds))) + 1e-16)) * 281474976710656.0e0 AS BIGINT) * 256, s1 = CAST((y - (1 / (1 + odds))) * 3.60288e+16 AS BIGINT);
SELECT (node - 0)::BIGINT * 33 + slot::BIGINT * 11 + bin AS cell, sum(s0)::BIGINT AS s0, sum(s1)::BIGINT AS s1 FROM (SELECT node, s0, s1, unnest('[0,1,2]'::INTEGER[]) AS slot, unnest([b0, b1, b2]) AS bin FROM binned_3 WHERE node BETWEEN 0 AND 0) GROUP BY node, slot, bin;
SELECT min(b0) = 0, min(b1) = 0, min(b2) = 0 FROM binned_3;
UPDATE binned_3 SET node = 1 + (b0 BETWEEN 1 AND 6)::INTEGER * 1 WHERE node BETWEEN 0 AND 0;
SELECT (node - 1)::BIGINT * 33 + slot::BIGINT * 11 + bin AS cell, sum(s0)::BIGINT AS s0, sum(s1)::BIGINT AS s1 FROM (SELECT node, s0, s1, unnest('[0,1,2]'::INTEGER[]) AS slot, unnest([b0, b1, b2]) AS bin FROM binned_3 WHERE node BETWEEN 1 AND 1) GROUP BY node, slot, bin;
UPDATE binned_3 SET node = CASE WHEN node < 2 THEN 4 + (b0 BETWEEN 1 AND 7)::INTEGER * -1 ELSE 6 + (get_bit('0001'::BIT, b1) = 1)::INTEGER * -1 END WHERE node BETWEEN 1 AND 2;
UPDATE binned_3 SET odds = odds * ('[1.0,0.870727,1.12566,0.97708,0.849688,1.03205,1.17567]'::DOUBLE[])[node + 1];
SELECT sum(1 * ((0 - ln(greatest(1 / (1 + CASE y WHEN 1 THEN odds ELSE 1 / (odds + 1e-300) END), 1e-15))))) FROM binned_3;
SELECT sum(abs(((1 / (1 + odds)) * (1 - (1 / (1 + odds))) + 1e-16))), sum(abs(y - (1 / (1 + odds)))) FROM binned_3;
UPDATE binned_3 SET node = 0, s0 = CAST(1 AS BIGINT) + CAST((((1 / (1 + odds)) * (1 - (1 / (1 + odds))) + 1e-16)) * 281474976710656.0e0 AS BIGINT) * 256, s1 = CAST((y - (1 / (1 + odds))) * 3.60288e+16 AS BIGINT);
SELECT (node - 0)::BIGINT * 33 + slot::BIGINT * 11 + bin AS cell, sum(s0)::BIGINT AS s0, sum(s1)::BIGINT AS s1 FROM (SELECT node, s0, s1, unnest('[0,1,2]'::INTEGER[]) AS slot, unnest([b0, b1, b2]) AS bin FROM binned_3 WHERE node BETWEEN 0 AND 0) GROUP BY node, slot, bin;
UPDATE binned_3 SET node = 1 + (b0 BETWEEN 1 AND 6)::INTEGER * 1 WHERE node BETWEEN 0 AND 0;
SELECT (node - 1)::BIGINT * 33 + slot::BIGINT * 11 + bin AS cell, sum(s0)::BIGINT AS s0, sum(s1)::BIGINT AS s1 FROM (SELECT node, s0, s1, unnest('[0,1,2]'::INTEGER[]) AS slot, unnest([b0, b1, b2]) AS bin FROM binned_3 WHERE node BETWEEN 1 AND 1) GROUP BY node, slot, bin;
UPDATE binned_3 SET node = CASE WHEN node < 2 THEN 4 + (b0 BETWEEN 1 AND 7)::INTEGER * -1 ELSE 6 + (get_bit('0001'::BIT, b1) = 1)::INTEGER * -1 END WHERE node BETWEEN 1 AND 2;
UPDATE binned_3 SET odds = odds * ('[1.00008,0.882161,1.11508,0.978764,0.863002,1.02933,1.16131]'::DOUBLE[])[node + 1];
SELECT sum(1 * ((0 - ln(greatest(1 / (1 + CASE y WHEN 1 THEN odds ELSE 1 / (odds + 1e-300) END), 1e-15))))) FROM binned_3;
CREATE TEMPORARY TABLE model_4 AS SELECT 1 AS format_version, 'model' AS kind, CAST(NULL AS INTEGER) AS "tree", CAST(NULL AS INTEGER) AS "node", CAST(NULL AS INTEGER) AS "parent", CAST(NULL AS INTEGER) AS "depth", CAST(NULL AS BOOLEAN) AS "is_leaf", CAST(NULL AS VARCHAR) AS "input", CAST(NULL AS VARCHAR) AS "comparison", CAST(NULL AS DOUBLE) AS "low", CAST(NULL AS DOUBLE) AS "high", CAST(NULL AS VARCHAR) AS "levels", CAST(NULL AS BOOLEAN) AS "missing", CAST(NULL AS BIGINT) AS "size", CAST(NULL AS DOUBLE) AS "cover", CAST(NULL AS DOUBLE) AS "impurity", CAST(NULL AS DOUBLE) AS "gain", CAST(NULL AS VARCHAR) AS "label", CAST(NULL AS VARCHAR) AS "class_totals", CAST(NULL AS INTEGER) AS "output", CAST(NULL AS DOUBLE) AS "value", CAST(NULL AS DOUBLE) AS "weight", '{"function": "XGBoost", "response": "repaid", "response_type": "BOOLEAN", "labels": ["false", "true"], "inputs": [{"name": "income", "kind": "number"}, {"name": "region", "kind": "text"}, {"name": "term", "kind": "number"}], "combine": "sum", "base_score": [0.0, -0.133531], "trees_per_round": 1, "distribution": "frequency", "absent_value": null, "arguments": {"ResponseColumn": "repaid", "InputColumns": ["income", "term", "region"], "IDColumn": ["id"], "NumBins": 255, "MinNodeSize": 1, "MinLeafSize": 1, "RowSampling": "auto", "Seed": 1, "ReturnModel": false, "DropOutputTable": true, "MaxDepth": 2, "IterNum": 2, "Quantile": 0.5, "ShrinkageFactor": 0.1, "RegularizationLambda": 1, "RegularizationAlpha": 0, "MinGain": 0, "ColumnSubSampling": 1, "Variance": 0, "OutputAccuracy": false}, "statistics": {"rows": 120, "types": {"income": "DOUBLE", "region": "VARCHAR", "term": "BIGINT"}, "is_plain": true, "learning_curve": [{"round": 1.0, "training_loss": 0.641651}, {"round": 2.0, "training_loss": 0.600709}]}, "checksum": "generated"}' AS details UNION ALL SELECT 1, 'node', *, NULL FROM (SELECT CAST("tree" AS INTEGER) AS "tree", CAST("node" AS INTEGER) AS "node", CAST("parent" AS INTEGER) AS "parent", CAST("depth" AS INTEGER) AS "depth", CAST("is_leaf" AS BOOLEAN) AS "is_leaf", CAST("input" AS VARCHAR) AS "input", CAST("comparison" AS VARCHAR) AS "comparison", CAST("low" AS DOUBLE) AS "low", CAST("high" AS DOUBLE) AS "high", CAST("levels" AS VARCHAR) AS "levels", CAST("missing" AS BOOLEAN) AS "missing", CAST("size" AS BIGINT) AS "size", CAST("cover" AS DOUBLE) AS "cover", CAST("impurity" AS DOUBLE) AS "impurity", CAST("gain" AS DOUBLE) AS "gain", CAST("label" AS VARCHAR) AS "label", CAST("class_totals" AS VARCHAR) AS "class_totals", CAST("output" AS INTEGER) AS "output", CAST("value" AS DOUBLE) AS "value", CAST("weight" AS DOUBLE) AS "weight" FROM upload_5);
CREATE TEMPORARY TABLE output_6 AS SELECT * FROM (SELECT CAST("message" AS VARCHAR) AS "message" FROM upload_7);
RESET SESSION perfect_ht_threshold;
SELECT current_setting('perfect_ht_threshold')::VARCHAR;
RESET SESSION enable_progress_bar;
SELECT current_setting('enable_progress_bar')::VARCHAR;
SET SESSION enable_progress_bar = 'true';
SELECT txid_current();
SELECT txid_current();
BEGIN;
CREATE TABLE "memory"."main"."m" AS SELECT * FROM model_4;
SELECT * FROM (SELECT * FROM output_6
) AS dt;
COMMIT;
DROP TABLE IF EXISTS repeated_0;
DROP TABLE IF EXISTS values_1;
DROP TABLE IF EXISTS values_2;
DROP TABLE IF EXISTS binned_3;
DROP TABLE IF EXISTS model_4;
DROP TABLE IF EXISTS output_6;
SELECT txid_current();
SELECT txid_current();
SELECT * FROM (SELECT * FROM m) LIMIT 0;
SELECT * FROM (SELECT * FROM t) LIMIT 0;
SELECT txid_current();
SELECT txid_current();
BEGIN;
SELECT * FROM m LIMIT 0;
SELECT TRY_CAST(format_version AS INTEGER), details::VARCHAR FROM m WHERE kind::VARCHAR = 'model' OR TRY_CAST(format_version AS INTEGER) IS DISTINCT FROM 1 ORDER BY 1 DESC LIMIT 2;
SELECT "tree", "node", "parent", "depth", "is_leaf", "input", "comparison", "low", "high", "levels", "missing", "size", "cover", "impurity", "gain", "label", "class_totals", "output", "value", "weight" FROM m WHERE coalesce(CAST(kind AS VARCHAR), '') NOT IN ('model', 'surrogate') ORDER BY 1 ASC, 2 ASC;
SELECT "tree", "node", "parent", "depth", "is_leaf", "input", "comparison", "low", "high", "levels", "missing", "size", "cover", "impurity", "gain", "label", "class_totals", "output", "value", "weight" FROM m WHERE coalesce(CAST(kind AS VARCHAR), '') = 'surrogate' ORDER BY 1 ASC, 2 ASC, output ASC;
COMMIT;
SELECT * FROM (SELECT c0 AS "id", prediction AS "prediction" FROM (SELECT c0, p0, p1, CASE WHEN p0 >= prob - 1e-12 THEN CAST('false' AS BOOLEAN) WHEN p1 >= prob - 1e-12 THEN CAST('true' AS BOOLEAN) END AS prediction, CASE WHEN p0 >= prob - 1e-12 THEN CAST('false' AS VARCHAR) WHEN p1 >= prob - 1e-12 THEN CAST('true' AS VARCHAR) END AS label, prob, prob AS lower, prob AS upper FROM (SELECT c0, p0, p1, greatest(p0, p1) AS prob FROM (SELECT c0, e0 / total AS p0, e1 / total AS p1 FROM (SELECT c0, e0, e1, (e0 + e1) AS total FROM (SELECT c0, exp(greatest(m0 - top, -700)) AS e0, exp(greatest(m1 - top, -700)) AS e1 FROM (SELECT c0, m0, m1, greatest(m0, m1) AS top FROM (SELECT c0, s0 + 0.0e0 AS m0, s1 + (-0.133531) AS m1 FROM (SELECT c0, 0.0e0 AS s0, (t0 + t1) AS s1 FROM (SELECT c0, CASE WHEN x0 < 5.5e0 THEN CASE WHEN get_bit('10'::BIT, n1) = 1 THEN (-0.0315488) ELSE (-0.161841) END WHEN x0 < 6.5e0 THEN 0.0231867 ELSE 0.162886 END AS t0, CASE WHEN x0 < 5.5e0 THEN CASE WHEN get_bit('10'::BIT, n1) = 1 THEN (-0.0289075) ELSE (-0.149545) END WHEN x0 < 6.5e0 THEN 0.0214649 ELSE 0.147338 END AS t1 FROM (SELECT *, coalesce((list_position(['south'], ((x1) COLLATE "binary")) - 1), CASE WHEN x1 IS NOT NULL THEN 1 END) AS n1 FROM (SELECT "id" AS c0, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1 FROM t)))))))))))
);
