loans:
  target: local
  outputs:
    local:
      type: duckdb
      path: loans.duckdb
      threads: 2
      plugins:
        - module: indb_trees.dbt
