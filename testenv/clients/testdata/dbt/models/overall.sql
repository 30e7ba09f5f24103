{{ config(materialized=env_var('FRESH')) }}
-- This query is the same on both days.
select max(total) as most from {{ ref('by_city') }}
