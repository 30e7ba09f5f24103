{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='id', on_schema_change='sync_all_columns') }}
select id, city, total {% if var('day') > 1 %}, day {% endif %} from {{ ref('events') }} where day = {{ var('day') }}
