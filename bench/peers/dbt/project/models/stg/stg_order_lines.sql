-- Appends the files dated after the last one loaded, and opens no other. A snapshot replaces the
-- table with the latest file. The types are declared, so nothing is sniffed.
{{ config(
    alias='order_lines',
    materialized='table' if '$mode' == 'snapshot' else 'incremental',
    incremental_strategy='append',
) }}

{% set waiting %}
    select _delivered_on::varchar
    from (
        select file[-14:-5]::date as _delivered_on from glob('landing/orders_*.csv')
    )
    where {{ past_watermark('_delivered_on') }}
    order by _delivered_on desc
    {{ 'limit 1' if '$mode' == 'snapshot' }}
{% endset %}

{% for row in (run_query(waiting) if execute else []) %}
{{ 'union all' if not loop.first }}
select *, date '{{ row[0] }}' as _delivered_on
from read_csv(
    'landing/orders_{{ row[0] }}.csv',
    header = true,
    auto_detect = false,
    columns = {
        'order_id': 'varchar',
        'line_no': 'integer',
        'customer_id': 'bigint',
        'customer_email': 'varchar',
        'sku': 'varchar',
        'status': 'varchar',
        'country': 'varchar',
        'quantity': 'integer',
        'unit_price': 'decimal(12, 2)',
        'discount': 'decimal(4, 2)',
        'order_date': 'date',
        'updated_at': 'timestamp'
    }
)
{% else %}
select * from {{ this }} where false
{% endfor %}
