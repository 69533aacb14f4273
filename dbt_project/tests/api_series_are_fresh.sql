{{ config(severity='warn', tags=['freshness']) }}

{#- Days from a period's start to a little after the next one's usual release. FRED adds oil and USD/CAD weekly. #}
{%- set max_age_days = {
    'cpi_all_items': 95,
    'unemployment_rate': 80,
    'real_gdp': 260,
    'usd_cad': 7,
    'policy_rate': 7,
    'yield_2y': 10,
    'yield_10y': 10,
    'oil_wti_usd': 17,
    'us_policy_rate': 10,
    'usd_cad_new_york': 17,
    'us_cpi': 90,
    'us_unemployment_rate': 80,
} %}

with expected as (
    {%- for name, days in max_age_days.items() %}
    select '{{ name }}' as series_name, {{ days }} as max_age_days {{ 'union all' if not loop.last }}
    {%- endfor %}
),

observed as (
    select series_name, max(obs_date) as newest
    from {{ ref('int_macro__observations') }}
    group by series_name
)

select expected.series_name, observed.newest, expected.max_age_days
from expected
left join observed on observed.series_name = expected.series_name
where observed.newest is null or {{ dbt.datediff('observed.newest', 'current_date', 'day') }} > expected.max_age_days
