{#- Chained dollars, seasonally adjusted at annual rates. These vectors survive a rebasing; the label does not. #}
{%- set estimates = {
    'v62305752': 'real_gdp_millions',
    'v62305724': 'household_consumption_millions',
    'v62305731': 'government_consumption_millions',
    'v62305732': 'fixed_investment_millions',
    'v62305745': 'exports_millions',
    'v62305748': 'imports_millions',
} -%}

with quarterly as (
    select
        quarter,
        max(price_basis) as price_basis,
        {%- for vector, name in estimates.items() %}
        {{ pick('vector', vector) }} as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from {{ ref('stg_statcan__gdp') }}
    where vector in ('{{ estimates | join("', '") }}')
    group by quarter
)

select
    quarterly.*,
    {{ percent_change('quarterly.real_gdp_millions', 'quarter_ago.real_gdp_millions') }} as real_gdp_qoq,
    100 * (power(quarterly.real_gdp_millions / nullif(quarter_ago.real_gdp_millions, 0), 4) - 1) as real_gdp_annualised,
    {{ percent_change('quarterly.real_gdp_millions', 'year_ago.real_gdp_millions') }} as real_gdp_yoy
from quarterly
left join quarterly as quarter_ago on quarter_ago.quarter = {{ months_before('quarterly.quarter', 3) }}
left join quarterly as year_ago on year_ago.quarter = {{ months_before('quarterly.quarter', 12) }}
