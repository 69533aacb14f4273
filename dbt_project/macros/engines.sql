{# What differs between engines and dbt's own macros do not cover. #}

{# dbt.type_float() has four bytes on DuckDB, which turns 135.7 into 135.699997. #}
{% macro to_number(expression) -%}
    {{ return(adapter.dispatch('to_number')(expression)) }}
{%- endmacro %}

{% macro default__to_number(expression) -%}
    cast({{ expression }} as double precision)
{%- endmacro %}

{% macro bigquery__to_number(expression) -%}
    cast({{ expression }} as float64)
{%- endmacro %}
