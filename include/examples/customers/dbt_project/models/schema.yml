sources:
  - name: raw
    schema: raw_dlt
    tables:
      - name: customers

models:
  - name: customers_men
    description: One row for each male customer.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
      - name: gender_cd
        data_tests:
          - accepted_values: {arguments: {values: ["0"]}}
      - name: gender
        data_tests:
          - accepted_values: {arguments: {values: ["男性"]}}
