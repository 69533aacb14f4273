select customer_id, customer_name, gender_cd, gender, birth_day
from {{ source('raw', 'customers') }}
where gender_cd = '0'
