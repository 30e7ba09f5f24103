select id, city from {{ ref('orders') }} where total > 5
