description: The exchange rate, oil and policy rates, by day.
asset: fct_open_economy_daily
batch_definition: full
owner: macro-team

critical:
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: usd_cad, min_value: 0.8, max_value: 2.0}
    meta:
      plan_id: Q08
      dimension: validity
      rationale: The US dollar has cost from 0.92 to 1.61 Canadian dollars since 1971.
