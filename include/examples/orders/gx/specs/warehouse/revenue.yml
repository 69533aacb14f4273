asset: marts.revenue
critical:
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: 1}
    meta: {plan_id: R1, dimension: completeness, rationale: A join that matches nothing passes every dbt test.}
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: revenue, min_value: 0}
    meta: {plan_id: R2, dimension: validity, rationale: It is a quantity times a price.}
