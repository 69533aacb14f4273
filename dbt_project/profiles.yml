# For running dbt by hand: it reads the published raw tables, and writes only to dev_staging, dev_intermediate and
# dev_marts. Tidegate brings a profile of its own.
tidegate:
  target: dev
  outputs:
    dev:
      type: duckdb
      schema: dev
      threads: 2
      keep_open: false
      # MACRO_DUCKDB_PATH or MACRO_DUCKDB_URL, relative to the folder above this one.
      path: >-
        {%- set url = env_var('MACRO_DUCKDB_URL', '') | replace('duckdb:///', '', 1) -%}
        {%- set path = env_var('MACRO_DUCKDB_PATH', '') or url or 'macro.duckdb' -%}
        {{- path if path.startswith('/') else flags.PROFILES_DIR ~ '/../' ~ path -}}
