description: The Bank of Canada's series as delivered. A series that fails keeps its last good rows.
asset: incoming_boc_observations
batch_definition: full
checkpoint_group: incoming_boc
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
    meta: {plan_id: V01, dimension: schema, rationale: The staging model reads these columns.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: obs_date}
    meta: {plan_id: V02, dimension: completeness, rationale: A value with no period cannot be placed.}
  - type: ExpectColumnValueLengthsToEqual
    kwargs: {column: obs_date, value: 10}
    meta: {plan_id: V03, dimension: validity, rationale: Periods are written YYYY-MM-DD.}
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [series_id, obs_date]}
    meta: {plan_id: V04, dimension: uniqueness, rationale: One value per series and period.}
  - type: ExpectColumnValuesToNotBeNull
    hold: table
    kwargs: {column: series_id}
    meta: {plan_id: V05, dimension: completeness, rationale: Series are chosen by id.}
  - type: ExpectTableRowCountToBeBetween
    hold: table
    kwargs: {min_value: 1}
    meta: {plan_id: V07, dimension: completeness, rationale: An empty reply is no delivery.}
