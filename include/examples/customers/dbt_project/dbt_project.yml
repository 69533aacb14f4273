name: customers
profile: customers
models:
  +materialized: table
