select
    orders.order_id,
    cast(orders.order_date as date) as order_date,
    products.product_name,
    cast(orders.quantity as integer) * cast(products.price as decimal(12, 2)) as revenue
from {{ source('raw', 'orders') }} as orders
join {{ source('raw', 'products') }} as products on products.product_id = orders.product_id
