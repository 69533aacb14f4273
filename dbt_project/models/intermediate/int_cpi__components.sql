{%- set component_codes = {
    2: 'all_items',
    3: 'food',
    79: 'shelter',
    96: 'household',
    139: 'clothing',
    176: 'transportation',
    201: 'health',
    219: 'recreation',
    256: 'alcohol_and_tobacco',
    184: 'gasoline',
    288: 'energy',
    287: 'excluding_energy',
    285: 'excluding_food_and_energy',
    274: 'goods',
    282: 'services',
} -%}

select
    month,
    geo_code,
    geo,
    case component_id
        {%- for id, code in component_codes.items() %}
        when '{{ id }}' then '{{ code }}'
        {%- endfor %}
    end as component_code,
    component,
    cpi,
    index_base,
    vector
from {{ ref('stg_statcan__cpi') }}
where component_id in ('{{ component_codes | join("', '") }}')
