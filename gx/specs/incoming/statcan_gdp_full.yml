description: Quarterly GDP by expenditure (36-10-0104) as delivered, before it is published.
asset: incoming_statcan_gdp_full
batch_definition: full
checkpoint_group: incoming_gdp
owner: macro-team
series: {key: [vector], period: ref_date, value: value}

critical:
  - type: ExpectTableColumnsToMatchSet
    kwargs:
      column_set:
        [ref_date, geo, prices, seasonal_adjustment, estimates, uom, vector, value, status]
      exact_match: false
    meta: {plan_id: G01, dimension: schema, rationale: The staging model reads these columns.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: ref_date}
    meta: {plan_id: G02, dimension: completeness, rationale: A value with no period cannot be placed.}
  - type: ExpectColumnValueLengthsToEqual
    kwargs: {column: ref_date, value: 7}
    meta: {plan_id: G03, dimension: validity, rationale: Periods are written YYYY-MM.}
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [vector, ref_date]}
    meta: {plan_id: G04, dimension: uniqueness, rationale: One value per series and period.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: vector}
    meta: {plan_id: G05, dimension: completeness, rationale: Series are chosen by vector.}
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: {"$PARAMETER": announced_rows}}
    meta:
      plan_id: G08
      dimension: completeness
      rationale: Statistics Canada announces the number of rows. A file with fewer was cut off.

warning:
  - type: ExpectColumnValuesToBeInSet
    kwargs: {column: geo, value_set: [Canada]}
    meta: {plan_id: G06, dimension: validity, rationale: The table is national.}
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: 7000}
    meta:
      plan_id: G07
      dimension: completeness
      rationale: Chained dollars alone have 31 estimates a quarter since 1961.
