select month, geo_code, geo, gender_id, characteristic_id, value
from {{ ref('stg_statcan__lfs') }}
-- The last three dimensions: 15 years and over, the estimate itself, seasonally adjusted.
where coordinate like '%.1.1.1'
