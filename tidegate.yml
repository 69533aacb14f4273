name: macro
warehouse: macro.duckdb
# Statistics Canada releases at 08:30 Eastern, and answers nothing from midnight until then.
schedule: "45 8 * * *"
timezone: America/Toronto
first_month: "1914-01"

sources_from: ["include.macro.sources:sources"]
fact_tables:
  statcan_releases: [product_id, release_time]

dbt:
  project: dbt_project
