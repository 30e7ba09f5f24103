{{ config(materialized=env_var('FRESH'), meta={'freshness': var('day') ~ ' seconds'}) }}
select city, sum(total) * {{ var('day') }} as total from {{ ref('merged') }} group by city
