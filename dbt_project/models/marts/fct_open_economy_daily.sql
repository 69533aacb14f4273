{%- set series = ['usd_cad', 'usd_cad_new_york', 'oil_wti_usd', 'policy_rate', 'us_policy_rate'] -%}

with daily as (
    select
        obs_date,
        {%- for name in series %}
        {{ pick('series_name', name) }} as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from {{ ref('int_macro__observations') }}
    where series_name in ('{{ series | join("', '") }}')
    group by obs_date
)

select
    obs_date,
    usd_cad,
    usd_cad_new_york,
    oil_wti_usd,
    oil_wti_usd * usd_cad as oil_wti_cad,
    policy_rate,
    us_policy_rate,
    policy_rate - us_policy_rate as policy_rate_spread
from daily
