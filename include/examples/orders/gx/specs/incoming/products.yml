asset: incoming_products
critical:
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: price, min_value: 0}
    meta: {plan_id: P1, dimension: validity, rationale: A price is a number and never negative.}
