description: The monthly overview.
asset: macro_monthly
batch_definition: full
owner: macro-team

critical:
  - type: ExpectColumnValuesToBeUnique
    kwargs: {column: month}
    meta: {plan_id: Q07, dimension: uniqueness, rationale: One row a month.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: month}
    meta: {plan_id: Q07b, dimension: completeness, rationale: Every row has its month.}
