description: Canada's unemployment rate, over all history.
asset: unemployment_rate
batch_definition: full
owner: macro-team

critical:
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: value, min_value: 0, max_value: 100}
    meta: {plan_id: Q01, dimension: validity, rationale: It is a percentage of the labour force.}
