sources:
  - name: raw
    schema: raw_dlt
    tables:
      - name: orders
      - name: products

models:
  - name: revenue
    description: One row for each order.
    columns:
      - name: order_id
        data_tests: [unique]
