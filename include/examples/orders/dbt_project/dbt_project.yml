name: orders
profile: orders
models:
  +materialized: table
