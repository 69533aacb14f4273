select
    cast(ref_date || '-01' as date) as quarter,
    {{ geo_code({1: 'CA'}) }} as geo_code,
    prices as price_basis,
    seasonal_adjustment,
    estimates as estimate,
    {{ to_number('value') }} as value,
    uom as unit,
    scalar_factor,
    vector,
    coordinate,
    status
from {{ source('raw_dlt', 'statcan_gdp_full') }}
