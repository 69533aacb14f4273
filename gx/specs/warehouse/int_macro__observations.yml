description: Every API series, under its name.
asset: int_macro__observations
batch_definition: full
owner: macro-team

critical:
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [obs_date, series_name]}
    meta: {plan_id: M51, dimension: uniqueness, rationale: Two providers' series must not share a name.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: obs_date}
    meta: {plan_id: M52, dimension: completeness, rationale: Every row is dated.}
