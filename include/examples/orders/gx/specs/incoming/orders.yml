asset: incoming_orders
critical:
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: order_id}
    meta: {plan_id: O1, dimension: completeness, rationale: An order with no id cannot be traced.}
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: quantity, min_value: 1}
    meta: {plan_id: O2, dimension: validity, rationale: Returns come in another feed.}
