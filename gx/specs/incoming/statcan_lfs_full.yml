description: The Labour Force Survey (14-10-0287) as delivered, before it is published.
asset: incoming_statcan_lfs_full
batch_definition: full
checkpoint_group: incoming_lfs
owner: macro-team
series: {key: [vector], period: ref_date, value: value}

critical:
  - type: ExpectTableColumnsToMatchSet
    kwargs:
      column_set:
        [ref_date, geo, labour_force_characteristics, gender, age_group, statistics, data_type, uom, vector,
         value, status]
      exact_match: false
    meta: {plan_id: B01, dimension: schema, rationale: The staging model reads these columns.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: ref_date}
    meta: {plan_id: B02, dimension: completeness, rationale: A value with no period cannot be placed.}
  - type: ExpectColumnValueLengthsToEqual
    kwargs: {column: ref_date, value: 7}
    meta: {plan_id: B03, dimension: validity, rationale: Periods are written YYYY-MM.}
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [vector, ref_date]}
    meta: {plan_id: B04, dimension: uniqueness, rationale: One value per series and period.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: vector}
    meta: {plan_id: B05, dimension: completeness, rationale: Series are chosen by vector.}
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: {"$PARAMETER": announced_rows}}
    meta:
      plan_id: B08
      dimension: completeness
      rationale: Statistics Canada announces the number of rows. A file with fewer was cut off.

warning:
  - type: ExpectColumnValuesToBeInSet
    kwargs:
      column: statistics
      value_set:
        - Estimate
        - Standard error of estimate
        - Standard error of month-to-month change
        - Standard error of year-over-year change
    meta: {plan_id: B06, dimension: validity, rationale: A new kind of statistic could be mistaken for an estimate.}
  - type: ExpectTableRowCountToBeBetween
    kwargs: {min_value: 4500000}
    meta: {plan_id: B07, dimension: completeness, rationale: The whole table had 5.3 million rows in April 2025.}
