description: The Consumer Price Index (18-10-0004) as delivered, before it is published.
asset: incoming_statcan_cpi_full
batch_definition: full
checkpoint_group: incoming_cpi
owner: macro-team
series: {key: [vector], period: ref_date, value: value}

critical:
  - type: ExpectTableColumnsToMatchSet
    kwargs:
      column_set:
        [ref_date, geo, products_and_product_groups, uom, vector, value, status]
      exact_match: false
    meta: {plan_id: C01, dimension: schema, rationale: The staging model reads these columns.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: ref_date}
    meta: {plan_id: C02, dimension: completeness, rationale: A value with no period cannot be placed.}
  - type: ExpectColumnValueLengthsToEqual
    kwargs: {column: ref_date, value: 7}
    meta: {plan_id: C03, dimension: validity, rationale: Periods are written YYYY-MM.}
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [vector, ref_date]}
    meta: {plan_id: C04, dimension: uniqueness, rationale: One value per series and period.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: vector}
    meta: {plan_id: C05, dimension: completeness, rationale: Series are chosen by vector.}
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: {"$PARAMETER": announced_rows}}
    meta:
      plan_id: C08
      dimension: completeness
      rationale: Statistics Canada announces the number of rows. A file with fewer was cut off.

warning:
  - type: ExpectColumnValuesToMatchRegex
    kwargs: {column: uom, regex: '^[0-9]+=100$'}
    meta: {plan_id: C06, dimension: validity, rationale: Every series is an index on a stated base.}
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: 950000}
    meta: {plan_id: C07, dimension: completeness, rationale: The whole table had 1.1 million rows in March 2025.}
