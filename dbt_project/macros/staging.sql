{# A StatCan coordinate such as 7.3.1 holds one member id for each dimension. Ids outlast labels. #}
{% macro member_id(dimension) -%}
    {{ dbt.split_part('coordinate', "'.'", dimension) }}
{%- endmacro %}

{# A place that StatCan adds later gets GEO-<its id>, so that codes stay distinct and never null. #}
{% macro geo_code(codes) -%}
    case {{ member_id(1) }}
        {%- for id, code in codes.items() %}
        when '{{ id }}' then '{{ code }}'
        {%- endfor %}
        else 'GEO-' || {{ member_id(1) }}
    end
{%- endmacro %}

{% macro typed_observations(relation) -%}
select
    series_id,
    cast(obs_date as date) as obs_date,
    {{ to_number('value') }} as value
from {{ relation }}
{%- endmacro %}
