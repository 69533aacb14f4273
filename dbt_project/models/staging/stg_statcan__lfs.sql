select
    cast(ref_date || '-01' as date) as month,
    {{ geo_code({
        1: 'CA', 2: 'NL', 3: 'PE', 4: 'NS', 5: 'NB', 6: 'QC', 7: 'ON', 8: 'MB', 9: 'SK', 10: 'AB', 11: 'BC',
    }) }} as geo_code,
    geo,
    {{ member_id(2) }} as characteristic_id,
    labour_force_characteristics as characteristic,
    {{ member_id(3) }} as gender_id,
    gender,
    age_group,
    statistics as statistic,
    data_type,
    {{ to_number('value') }} as value,
    uom as unit,
    vector,
    coordinate,
    status
from {{ source('raw_dlt', 'statcan_lfs_full') }}
