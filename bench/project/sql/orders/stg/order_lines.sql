-- Order lines, as delivered.
--| kind: load
--| files: landing/orders_*.csv
--| mode: $mode
create table stg.order_lines (
    order_id varchar not null,
    line_no integer not null,
    customer_id bigint,
    customer_email varchar,
    sku varchar,
    status varchar,
    country varchar,
    quantity integer,
    unit_price decimal(12, 2),
    discount decimal(4, 2),
    order_date date,
    updated_at timestamp
);
