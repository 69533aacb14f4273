description: The published CPI table.
asset: raw_statcan_cpi_full
batch_definition: full
owner: macro-team

critical:
  - type: ExpectTableColumnsToMatchSet
    kwargs:
      column_set: [ref_date, geo, products_and_product_groups, uom, vector, value, status]
      exact_match: false
    meta: {plan_id: Q10, dimension: schema, rationale: Readers of the raw table rely on these columns.}
