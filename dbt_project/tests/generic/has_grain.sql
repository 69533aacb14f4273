{# The model has rows, and these columns are never null and identify each one. #}
{% test has_grain(model, columns) %}
select {{ columns | join(', ') }}, count(*) as row_count
from {{ model }}
group by {{ columns | join(', ') }}
having count(*) > 1 or {{ columns | join(' is null or ') }} is null

union all

select {% for column in columns %}max({{ column }}), {% endfor %}count(*)
from {{ model }}
having count(*) = 0
{% endtest %}
