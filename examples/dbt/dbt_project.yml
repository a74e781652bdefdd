# Run: dbt run --project-dir examples/dbt --profiles-dir examples/dbt
name: loans
profile: loans
models:
  loans:
    +materialized: table
