{%- set series_names = {
    'statcan': {
        'v41690973': 'cpi_all_items',
        'v2062815': 'unemployment_rate',
        'v62305752': 'real_gdp',
    },
    'boc': {
        'FXUSDCAD': 'usd_cad',
        'V39079': 'policy_rate',
        'BD.CDN.2YR.DQ.YLD': 'yield_2y',
        'BD.CDN.10YR.DQ.YLD': 'yield_10y',
    },
    'fred': {
        'DCOILWTICO': 'oil_wti_usd',
        'DFF': 'us_policy_rate',
        'DEXCAUS': 'usd_cad_new_york',
        'CPIAUCSL': 'us_cpi',
        'UNRATE': 'us_unemployment_rate',
    },
} -%}

{% for provider, names in series_names.items() %}
select
    obs_date,
    case series_id
        {%- for id, name in names.items() %}
        when '{{ id }}' then '{{ name }}'
        {%- endfor %}
        else '{{ provider }}:' || series_id
    end as series_name,
    value
from {{ ref('stg_' ~ provider ~ '__observations') }}
where value is not null
{{ 'union all' if not loop.last }}
{% endfor %}
