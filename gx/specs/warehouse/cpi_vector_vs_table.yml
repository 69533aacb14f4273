description: The headline CPI arrives by two routes, which must agree.
asset: cpi_vector_vs_table_mismatches
batch_definition: full
owner: macro-team

critical:
  - type: ExpectTableRowCountToEqual
    kwargs: {value: 0}
    meta: {plan_id: Q04, dimension: consistency, rationale: The vector and the whole table are the same series.}
