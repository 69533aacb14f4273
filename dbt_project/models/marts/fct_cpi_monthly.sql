with prices as (
    select * from {{ ref('int_cpi__components') }}
)

select
    prices.month,
    prices.geo_code,
    prices.geo,
    prices.component_code,
    prices.component,
    prices.cpi,
    prices.index_base,
    {{ percent_change('prices.cpi', 'month_ago.cpi') }} as cpi_mom,
    {{ percent_change('prices.cpi', 'year_ago.cpi') }} as cpi_yoy,
    prices.vector
from prices
{%- for earlier, months in [('month_ago', 1), ('year_ago', 12)] %}
left join prices as {{ earlier }}
    on {{ earlier }}.vector = prices.vector
    and {{ earlier }}.month = {{ months_before('prices.month', months) }}
{%- endfor %}
