{% macro percent_change(now, before) -%}
    100 * ({{ now }} - {{ before }}) / nullif({{ before }}, 0)
{%- endmacro %}

{# Join on this, and never lag by rows: one missing month would shift every comparison after it. #}
{% macro months_before(day, months) -%}
    cast({{ dbt.dateadd('month', -months, day) }} as date)
{%- endmacro %}

{# One cell of a pivot: `value` from the group's row where `column` is `member`. #}
{% macro pick(column, member, value='value') -%}
    max(case when {{ column }} = '{{ member }}' then {{ value }} end)
{%- endmacro %}
