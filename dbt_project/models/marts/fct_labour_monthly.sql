{%- set characteristics = {
    1: 'population_thousands',
    2: 'labour_force_thousands',
    3: 'employment_thousands',
    4: 'full_time_thousands',
    5: 'part_time_thousands',
    6: 'unemployment_thousands',
    7: 'unemployment_rate',
    8: 'participation_rate',
    9: 'employment_rate',
} -%}

with monthly as (
    select
        month,
        geo_code,
        max(geo) as geo,
        case gender_id when '1' then 'total' when '2' then 'men' when '3' then 'women' else gender_id end as gender,
        {%- for id, name in characteristics.items() %}
        {{ pick('characteristic_id', id) }} as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from {{ ref('int_labour__headline') }}
    group by month, geo_code, gender_id
)

select
    monthly.*,
    monthly.employment_thousands - month_ago.employment_thousands as employment_change_thousands,
    {{ percent_change('monthly.employment_thousands', 'year_ago.employment_thousands') }} as employment_yoy
from monthly
{%- for earlier, months in [('month_ago', 1), ('year_ago', 12)] %}
left join monthly as {{ earlier }}
    on {{ earlier }}.geo_code = monthly.geo_code
    and {{ earlier }}.gender = monthly.gender
    and {{ earlier }}.month = {{ months_before('monthly.month', months) }}
{%- endfor %}
