select
    product_id,
    cast(substr(release_time, 1, 10) as date) as release_date,
    release_time
from {{ source('raw_dlt', 'statcan_releases') }}
