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
SELECT count(*), count(*) FILTER (WHERE nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) IS NOT NULL AND w > 0), sum(w) FILTER (WHERE nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) IS NOT NULL AND w > 0), bool_and(TRUE), min(problem), min(coalesce(CAST(w AS VARCHAR), 'NULL or no number')) FILTER (WHERE nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) IS NOT NULL AND (w BETWEEN 0 AND 1e+100) IS NOT TRUE), min(CAST(response AS VARCHAR)) FILTER (WHERE FALSE), max(abs(nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE))) FILTER (WHERE nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) IS NOT NULL AND w > 0), bool_and(TRUE) FILTER (WHERE nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) IS NOT NULL AND w > 0) FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "amount" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t);
SELECT 1 FROM (SELECT *, nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS y FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "amount" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE) WHERE has_quirk LIMIT 1;
CREATE TEMPORARY TABLE repeated_0 AS SELECT key AS repeated FROM (SELECT *, nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS y FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "amount" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE) GROUP BY key HAVING count(*) > 1;
SELECT 1 FROM repeated_0 LIMIT 1;
CREATE TEMPORARY TABLE values_1 AS SELECT * FROM (SELECT unnest('[1]'::INTEGER[]) AS input, unnest([x1]) AS x, 1 AS n, 1 AS copies FROM (SELECT *, CASE WHEN k0 IS NOT NULL THEN key END AS group_key FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "amount" AS response, 1 AS w, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1 FROM t) WHERE TRUE)) WHERE x IS NOT NULL;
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
CREATE TEMPORARY TABLE values_2 AS SELECT * FROM (SELECT unnest('[0,2]'::INTEGER[]) AS input, unnest([x0, x2]) AS x, 1 AS n, 1 AS copies FROM (SELECT *, CASE WHEN k0 IS NOT NULL THEN key END AS group_key FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "amount" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2 FROM t) WHERE TRUE)) WHERE x IS NOT NULL;
SELECT input, min(x), max(x), bool_and(x = floor(x)) FROM values_2 GROUP BY 1;
SELECT input, min(low), max(high), sum(n)::DOUBLE, max(CASE WHEN low < high THEN n ELSE 0 END)::DOUBLE FROM (SELECT *, (sum(n) OVER sorted)::DOUBLE AS after, row_number() OVER sorted AS place, (sum(n) OVER whole)::DOUBLE AS total, count(*) OVER whole AS places FROM (SELECT input, min(x) AS low, max(x) AS high, sum(n) AS n FROM values_2 WHERE ('[1.0,0.0,1.0]'::DOUBLE[])[input + 1] = 1 GROUP BY input, floor((x - ('[0.0,0.0,12.0]'::DOUBLE[])[input + 1]) * ('[888.889,0.0,222.222]'::DOUBLE[])[input + 1])::SMALLINT) WINDOW whole AS (PARTITION BY input), sorted AS (PARTITION BY input ORDER BY low ASC)) GROUP BY input, floor((after - n) * 510 / total) + floor(after * 510 / total) + (place::BIGINT * 510 // places) ORDER BY 1, 2 ASC;
CREATE TEMPORARY TABLE binned_3 AS SELECT key, y, CAST(coalesce(x0_1 + 1, 0) AS UTINYINT) AS b0, CAST(coalesce((list_position(['east', 'north', 'south'], ((x1) COLLATE "binary")) - 1) + 1, 0) AS UTINYINT) AS b1, CAST(coalesce(x2_2 + 1, 0) AS UTINYINT) AS b2 FROM (SELECT *, x2_1 + (x2 >= ('[18.0,30.0,42.0,nan]'::DOUBLE[])[x2_1 + 1])::INTEGER AS x2_2 FROM (SELECT *, x0_0 + (x0 >= ('[0.5,1.5,2.5,3.5,4.5,5.5,6.5,7.5,8.5,nan]'::DOUBLE[])[x0_0 + 1])::INTEGER AS x0_1, x2_0 + 2 * (x2 >= ('[30.0,42.0,nan,nan]'::DOUBLE[])[x2_0 + 1])::INTEGER AS x2_1 FROM (SELECT *, ('[0,1,1,2,2,3,3,4,4,4,5,5,6,6,7,7,8,8,8,9]'::INTEGER[])[CASE WHEN x0 < 0.5e0 THEN 0 WHEN x0 > 8.5e0 THEN 18 ELSE floor((x0 - 0.5e0) * 2.25e0)::INTEGER END + 1] AS x0_0, CASE WHEN x2 IS NOT NULL THEN 0 END AS x2_0 FROM (SELECT *, nullif(TRY_CAST(response AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS y FROM (SELECT hash(hash("id")) AS key, "id" AS k0, "amount" AS response, 1 AS w, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2, "income" = CAST('NaN' AS DOUBLE) OR ((nfc_normalize(CASE WHEN prefix(CAST("region" AS VARCHAR), ' ') OR suffix(CAST("region" AS VARCHAR), ' ') THEN trim(CAST("region" AS VARCHAR), ' ') ELSE CAST("region" AS VARCHAR) END)) COLLATE "binary") <> (("region") COLLATE "binary") AS has_quirk, CAST(NULL AS VARCHAR) AS problem FROM t) WHERE TRUE))));
COMMIT;
SELECT min(y), max(y) FROM binned_3;
SELECT sum(CAST((1 * (y - 1.0e0)) * 1125899906842624.0e0 AS BIGINT)) FROM binned_3;
SELECT sum(abs(1 * (y - 9.85e0))) FROM binned_3;
CREATE TEMPORARY TABLE workspace_4 AS SELECT [b0, b1, b2] AS bins, root::INTEGER AS node, CAST(CAST(1 AS BIGINT) + CAST((1) * times AS BIGINT) * 256 AS BIGINT) AS s0, CAST(CAST(((1 * (y - 9.85e0)) * times) * 281474976710656.0e0 AS BIGINT) AS BIGINT) AS s1 FROM (SELECT *, CASE WHEN draw < 0.367879 THEN 0 WHEN draw < 0.735759 THEN 1 WHEN draw < 0.919699 THEN 2 WHEN draw < 0.981012 THEN 3 WHEN draw < 0.99634 THEN 4 WHEN draw < 0.999406 THEN 5 WHEN draw < 0.999917 THEN 6 WHEN draw < 0.99999 THEN 7 WHEN draw < 0.999999 THEN 8 WHEN draw < 1 THEN 9 WHEN draw < 1 THEN 10 WHEN draw < 1 THEN 11 WHEN draw < 1 THEN 12 ELSE 13 END AS times FROM (SELECT *, ((hash(xor(key, salt)) >> 11)::BIGINT * 1.11022e-16) AS draw FROM binned_3 CROSS JOIN (SELECT i - 0 AS root, hash(hash(CAST('1 bootstrap' AS VARCHAR), CAST(i AS BIGINT))) AS salt FROM range(0, 2) AS trees (i)) AS trees)) WHERE times > 0;
SELECT (node - 0)::BIGINT * 11 + slot::BIGINT * 11 + bin AS cell, sum(s0)::BIGINT AS s0, sum(s1)::BIGINT AS s1 FROM (SELECT node, s0, s1, unnest('[0]'::INTEGER[]) AS slot, unnest([(bins)[('[2,2]'::INTEGER[])[(node - 0) + 1] + 1]]) AS bin FROM workspace_4 WHERE node BETWEEN 0 AND 1) GROUP BY node, slot, bin;
SELECT min(b0) = 0, min(b1) = 0, min(b2) = 0 FROM binned_3;
UPDATE workspace_4 SET node = ('[2,3,4,5]'::INTEGER[])[2 * (node - 0) + ((((bins)[('[2,2]'::INTEGER[])[(node - 0) + 1] + 1]::INTEGER - 0) & 65535) > ('[1,3]'::INTEGER[])[(node - 0) + 1])::INTEGER + 1] WHERE node BETWEEN 0 AND 1;
SELECT (node - 2)::BIGINT * 11 + slot::BIGINT * 11 + bin AS cell, sum(s0)::BIGINT AS s0, sum(s1)::BIGINT AS s1 FROM (SELECT node, s0, s1, unnest('[0]'::INTEGER[]) AS slot, unnest([(bins)[('[1,2,1,0]'::INTEGER[])[(node - 2) + 1] + 1]]) AS bin FROM workspace_4 WHERE node BETWEEN 2 AND 5) GROUP BY node, slot, bin;
DROP TABLE IF EXISTS workspace_4;
CREATE TEMPORARY TABLE model_5 AS SELECT 1 AS format_version, 'model' AS kind, CAST(NULL AS INTEGER) AS "tree", CAST(NULL AS INTEGER) AS "node", CAST(NULL AS INTEGER) AS "parent", CAST(NULL AS INTEGER) AS "depth", CAST(NULL AS BOOLEAN) AS "is_leaf", CAST(NULL AS VARCHAR) AS "input", CAST(NULL AS VARCHAR) AS "comparison", CAST(NULL AS DOUBLE) AS "low", CAST(NULL AS DOUBLE) AS "high", CAST(NULL AS VARCHAR) AS "levels", CAST(NULL AS BOOLEAN) AS "missing", CAST(NULL AS BIGINT) AS "size", CAST(NULL AS DOUBLE) AS "cover", CAST(NULL AS DOUBLE) AS "impurity", CAST(NULL AS DOUBLE) AS "gain", CAST(NULL AS VARCHAR) AS "label", CAST(NULL AS VARCHAR) AS "class_totals", CAST(NULL AS INTEGER) AS "output", CAST(NULL AS DOUBLE) AS "value", CAST(NULL AS DOUBLE) AS "weight", '{"function": "DecisionForest", "response": "amount", "response_type": "DOUBLE", "labels": [], "inputs": [{"name": "income", "kind": "number"}, {"name": "region", "kind": "text"}, {"name": "term", "kind": "number"}], "combine": "mean", "base_score": [0.0], "trees_per_round": 1, "distribution": "frequency", "absent_value": null, "arguments": {"ResponseColumn": "amount", "InputColumns": ["income", "term", "region"], "IDColumn": ["id"], "NumBins": 255, "MinNodeSize": 1, "MinLeafSize": 1, "RowSampling": "auto", "Seed": 1, "ReturnModel": false, "DropOutputTable": true, "MaxDepth": 2, "NumTrees": 2, "Variance": 0, "SplitMeasure": "gini", "MaxBranches": 2, "NumSurrogates": 0, "MissingValues": "learn", "OutOfBag": false, "DisplayNumProcessedRows": false, "DropMonitorTable": false}, "statistics": {"rows": 120, "types": {"income": "DOUBLE", "region": "VARCHAR", "term": "BIGINT"}, "is_plain": true}, "checksum": "generated"}' AS details UNION ALL SELECT 1, 'node', *, NULL FROM (SELECT CAST("tree" AS INTEGER) AS "tree", CAST("node" AS INTEGER) AS "node", CAST("parent" AS INTEGER) AS "parent", CAST("depth" AS INTEGER) AS "depth", CAST("is_leaf" AS BOOLEAN) AS "is_leaf", CAST("input" AS VARCHAR) AS "input", CAST("comparison" AS VARCHAR) AS "comparison", CAST("low" AS DOUBLE) AS "low", CAST("high" AS DOUBLE) AS "high", CAST("levels" AS VARCHAR) AS "levels", CAST("missing" AS BOOLEAN) AS "missing", CAST("size" AS BIGINT) AS "size", CAST("cover" AS DOUBLE) AS "cover", CAST("impurity" AS DOUBLE) AS "impurity", CAST("gain" AS DOUBLE) AS "gain", CAST("label" AS VARCHAR) AS "label", CAST("class_totals" AS VARCHAR) AS "class_totals", CAST("output" AS INTEGER) AS "output", CAST("value" AS DOUBLE) AS "value", CAST("weight" AS DOUBLE) AS "weight" FROM upload_6);
CREATE TEMPORARY TABLE output_7 AS SELECT * FROM (SELECT CAST("message" AS VARCHAR) AS "message" FROM upload_8);
RESET SESSION perfect_ht_threshold;
SELECT current_setting('perfect_ht_threshold')::VARCHAR;
RESET SESSION enable_progress_bar;
SELECT current_setting('enable_progress_bar')::VARCHAR;
SET SESSION enable_progress_bar = 'true';
SELECT txid_current();
SELECT txid_current();
BEGIN;
CREATE TABLE "memory"."main"."m" AS SELECT * FROM model_5;
SELECT * FROM (SELECT * FROM output_7
) AS dt;
COMMIT;
DROP TABLE IF EXISTS repeated_0;
DROP TABLE IF EXISTS values_1;
DROP TABLE IF EXISTS values_2;
DROP TABLE IF EXISTS binned_3;
DROP TABLE IF EXISTS model_5;
DROP TABLE IF EXISTS output_7;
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
SELECT * FROM (SELECT c0 AS "id", prediction AS "prediction" FROM (SELECT c0, s0 AS prediction, s0 - coalesce(spread, 0) * 1.38593 AS lower, s0 + coalesce(spread, 0) * 1.38593 AS upper FROM (SELECT c0, (t0 + t1) / 2 AS s0, list_stddev_samp([t0, t1]) AS spread FROM (SELECT c0, CASE WHEN x2 < 18.0e0 THEN CASE WHEN get_bit('100'::BIT, n1) = 1 THEN 3.45455 ELSE 10.2e0 END WHEN x2 >= 42.0e0 THEN 11.0833 ELSE 9.51724 END AS t0, CASE WHEN x2 >= 42.0e0 THEN CASE WHEN x0 < 4.5e0 THEN 7.42857 ELSE 15.4 END WHEN get_bit('010'::BIT, n1) = 1 THEN 10.775e0 ELSE 7.51515 END AS t1 FROM (SELECT *, coalesce((list_position(['east', 'south'], ((x1) COLLATE "binary")) - 1), CASE WHEN x1 IS NOT NULL THEN 2 END) AS n1 FROM (SELECT "id" AS c0, nullif(TRY_CAST("income" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x0, ((nfc_normalize(CASE WHEN prefix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') OR suffix(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') THEN trim(CAST(CAST("region" AS VARCHAR) AS VARCHAR), ' ') ELSE CAST(CAST("region" AS VARCHAR) AS VARCHAR) END)) COLLATE "binary") AS x1, nullif(TRY_CAST("term" AS DOUBLE) + 0e0, 'nan'::DOUBLE) AS x2 FROM t)))))
);
