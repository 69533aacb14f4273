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
      # MACRO_DUCKDB_PATH or MACRO_DUCKDB_URL, relative to the folder above this one. A profile can raise an error only
      # by asking for a variable that is not set.
      path: >-
        {%- set given = namespace(text=env_var('MACRO_DUCKDB_PATH', '') ~ '|' ~ env_var('MACRO_DUCKDB_URL', '')) -%}
        {%- for name in modules.re.findall('[$][{]([A-Za-z0-9_]+)[}]', given.text) -%}
        {%- set given.text = given.text | replace('${' ~ name ~ '}', env_var(name)) -%}
        {%- endfor -%}
        {%- set path, url = (given.text | replace('duckdb:///', '')).split('|') -%}
        {%- if path and url and not (path == url or url.endswith('/' ~ path) or path.endswith('/' ~ url)) -%}
        {{- env_var('MACRO_DUCKDB_PATH and MACRO_DUCKDB_URL differ; unset one') -}}
        {%- endif -%}
        {%- set file = path or url or 'macro.duckdb' -%}
        {{- file if file.startswith('/') else flags.PROFILES_DIR ~ '/../' ~ file -}}
