{{ config(materialized='table', indexes=[{'columns': ['id'], 'unique': true}]) }}
select distinct on (id) * from {{ ref('events') }} where day <= {{ var('day') }} order by id, day desc
