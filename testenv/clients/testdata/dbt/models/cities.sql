select distinct city from {{ ref('large') }}
