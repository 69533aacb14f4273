description: The exchange rate, oil and policy rates, by day.
asset: fct_open_economy_daily
batch_definition: full
owner: macro-team
series: {period: obs_date, value: usd_cad}

critical:
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: usd_cad, min_value: 0.8, max_value: 2.0}
    meta:
      plan_id: Q08
      dimension: validity
      rationale: The US dollar has cost from 0.92 to 1.61 Canadian dollars since 1971.
  - type: ExpectColumnValuesToBeUnique
    kwargs: {column: obs_date}
    meta: {plan_id: M11, dimension: uniqueness, rationale: One row a day.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: obs_date}
    meta: {plan_id: M12, dimension: completeness, rationale: Every row is dated.}
  - type: UnexpectedRowsExpectation
    kwargs:
      unexpected_rows_query: |
        SELECT * FROM {batch} WHERE abs(policy_rate_spread - (policy_rate - us_policy_rate)) > 1e-9
    meta: {plan_id: M13, dimension: consistency, rationale: The spread is Canada's rate less the US rate.}

warning:
  - type: UnexpectedRowsExpectation
    kwargs:
      unexpected_rows_query: |
        SELECT obs_date, usd_cad, usd_cad_new_york FROM {batch} WHERE abs(usd_cad - usd_cad_new_york) > 0.03
    meta:
      plan_id: M14
      dimension: consistency
      rationale: Two providers price the same dollar hours apart. The largest gap from 2017 to 2025 is 0.009.
  - type: ExpectColumnsToMatchPublished
    kwargs: {allow_added: true}
    meta: {plan_id: M15, dimension: schema, rationale: Dashboards rely on these columns.}
  - type: ExpectHistoryToBeKept
    meta:
      plan_id: M16
      dimension: completeness
      rationale: A model that drops rows is a mistake, unless a source was rolled back.
  - type: ExpectPastValuesNotToTurnNull
    meta: {plan_id: M17, dimension: completeness, rationale: A join that stops matching leaves blanks.}
