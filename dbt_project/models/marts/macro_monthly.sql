-- Built from the API series alone, so it stays current while a whole table is in quarantine.
with observations as (
    select
        cast({{ dbt.date_trunc('month', 'obs_date') }} as date) as month,
        obs_date,
        series_name,
        value
    from {{ ref('int_macro__observations') }}
),

ranked as (
    select
        month,
        series_name,
        value,
        row_number() over (partition by series_name, month order by obs_date desc) as recency
    from observations
),

monthly as (
    select
        month,
        {%- for name in ['cpi_all_items', 'unemployment_rate', 'us_cpi', 'us_unemployment_rate'] %}
        {{ pick('series_name', name) }} as {{ name }},
        {%- endfor %}
        {%- for name in ['policy_rate', 'us_policy_rate'] %}
        {{ pick('series_name', name, 'case when recency = 1 then value end') }} as {{ name }},
        {%- endfor %}
        {#- An exact sum: a floating one depends on the order of the rows, and would differ from build to build. #}
        {%- for name in ['yield_2y', 'yield_10y', 'usd_cad', 'oil_wti_usd'] %}
        {{ to_number("sum(case when series_name = '" ~ name ~ "' then cast(value as " ~ dbt.type_numeric() ~ ") end)") }}
            / nullif(count(case when series_name = '{{ name }}' then 1 end), 0) as {{ name }}{{ ',' if not loop.last }}
        {%- endfor %}
    from ranked
    group by month
)

select
    monthly.month,
    monthly.cpi_all_items,
    {{ percent_change('monthly.cpi_all_items', 'year_ago.cpi_all_items') }} as headline_yoy,
    monthly.unemployment_rate,
    monthly.policy_rate,
    monthly.policy_rate - {{ percent_change('monthly.cpi_all_items', 'year_ago.cpi_all_items') }} as real_policy_rate,
    monthly.yield_2y,
    monthly.yield_10y,
    monthly.yield_10y - monthly.yield_2y as yield_curve_slope,
    monthly.usd_cad,
    monthly.oil_wti_usd,
    {{ percent_change('monthly.us_cpi', 'year_ago.us_cpi') }} as us_headline_yoy,
    monthly.us_unemployment_rate,
    monthly.us_policy_rate
from monthly
left join monthly as year_ago on year_ago.month = {{ months_before('monthly.month', 12) }}
