description: Statistics Canada's vectors as delivered. A series that fails keeps its last good rows.
asset: incoming_statcan_observations
batch_definition: full
checkpoint_group: incoming_statcan
owner: macro-team
series: {key: [series_id], period: obs_date, value: value}
hold: series

critical:
  - type: ExpectTableColumnsToMatchSet
    hold: table
    kwargs:
      column_set:
        [series_id, obs_date, value]
      exact_match: false
    meta: {plan_id: S01, dimension: schema, rationale: The staging model reads these columns.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: obs_date}
    meta: {plan_id: S02, dimension: completeness, rationale: A value with no period cannot be placed.}
  - type: ExpectColumnValueLengthsToEqual
    kwargs: {column: obs_date, value: 10}
    meta: {plan_id: S03, dimension: validity, rationale: Periods are written YYYY-MM-DD.}
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [series_id, obs_date]}
    meta: {plan_id: S04, dimension: uniqueness, rationale: One value per series and period.}
  - type: ExpectColumnValuesToNotBeNull
    hold: table
    kwargs: {column: series_id}
    meta: {plan_id: S05, dimension: completeness, rationale: Series are chosen by id.}
  - type: ExpectTableRowCountToBeBetween
    hold: table
    kwargs: {min_value: 1}
    meta: {plan_id: S07, dimension: completeness, rationale: An empty reply is no delivery.}
