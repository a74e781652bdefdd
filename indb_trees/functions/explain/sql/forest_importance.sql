-- For each tree and each input that it splits on near the root: the first level, the splits, and their gain per row.
WITH indb_nodes AS ({nodes}),
indb_splits AS (
    SELECT split.tree, split.depth, split.gain, min(child.input) AS input
    FROM indb_nodes AS split JOIN indb_nodes AS child ON child.tree = split.tree AND child.parent = split.node
    WHERE split.depth < {levels}
    GROUP BY split.tree, split.node, split.depth, split.gain
)
SELECT 'local' AS worker_ip, 0 AS task_index, split.tree AS tree_num, split.input AS {variable},
    min(split.depth) AS level, count(*)::INTEGER AS cnt, sum(split.gain / root.cover) AS importance
FROM indb_splits AS split JOIN indb_nodes AS root ON root.tree = split.tree AND root.node = 0
GROUP BY split.tree, split.input
ORDER BY split.tree ASC, importance DESC, split.input ASC
