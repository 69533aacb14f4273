{# The newest period that has a value began at most this many days ago. #}
{% test is_fresh(model, period, value, max_age_days) %}
{{ config(severity='warn', tags=['freshness']) }}
select max({{ period }}) as newest
from {{ model }}
where {{ value }} is not null
having max({{ period }}) is null or {{ dbt.datediff('max(' ~ period ~ ')', 'current_date', 'day') }} > {{ max_age_days }}
{% endtest %}
