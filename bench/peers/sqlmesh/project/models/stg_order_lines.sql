-- Each day's file, and no other. A snapshot first empties the table.
MODEL (
    name stg.order_lines,
    kind INCREMENTAL_BY_TIME_RANGE (time_column _delivered_on, batch_size 1)
);

@IF(@runtime_stage = 'evaluating' and '$mode' = 'snapshot', truncate table @this_model);

select
    order_id::varchar as order_id,
    line_no::integer as line_no,
    customer_id::bigint as customer_id,
    customer_email::varchar as customer_email,
    sku::varchar as sku,
    status::varchar as status,
    country::varchar as country,
    quantity::integer as quantity,
    unit_price::decimal(12, 2) as unit_price,
    discount::decimal(4, 2) as discount,
    order_date::date as order_date,
    updated_at::timestamp as updated_at,
    @start_ds::date as _delivered_on
from read_csv(
    -- Creating the table tries the query, before there is any file.
    @IF(@runtime_stage = 'evaluating', 'landing/orders_' || @start_ds || '.csv', 'no_orders.csv'),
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
);
