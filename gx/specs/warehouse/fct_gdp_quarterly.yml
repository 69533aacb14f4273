description: Real GDP and its growth.
asset: fct_gdp_quarterly
batch_definition: full
owner: macro-team
series: {period: quarter, value: real_gdp_millions}

critical:
  - type: ExpectColumnValuesToBeUnique
    kwargs: {column: quarter}
    meta: {plan_id: M41, dimension: uniqueness, rationale: One row a quarter.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: quarter}
    meta: {plan_id: M42, dimension: completeness, rationale: Every row is dated.}
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: real_gdp_millions, min_value: 0, strict_min: true}
    meta: {plan_id: M43, dimension: validity, rationale: Output is above zero.}

warning:
  - type: ExpectNumbersToBeBetween
    kwargs: {value: real_gdp_qoq, min_value: -15, max_value: 15, optional: true}
    meta:
      plan_id: M44
      dimension: accuracy
      rationale: The extremes are -11.4 and 8.9, both in 2020.
  - type: ExpectColumnsToMatchPublished
    kwargs: {allow_added: true}
    meta: {plan_id: M45, dimension: schema, rationale: Dashboards rely on these columns.}
  - type: ExpectHistoryToBeKept
    meta:
      plan_id: M46
      dimension: completeness
      rationale: A model that drops rows is a mistake, unless a source was rolled back.
  - type: ExpectPastValuesNotToTurnNull
    meta: {plan_id: M47, dimension: completeness, rationale: A join that stops matching leaves blanks.}
