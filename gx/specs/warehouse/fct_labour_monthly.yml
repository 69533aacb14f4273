description: The labour market, by province and gender.
asset: fct_labour_monthly
batch_definition: full
owner: macro-team
series: {key: [geo_code, gender], period: month, value: unemployment_rate}

critical:
  - type: ExpectCompoundColumnsToBeUnique
    kwargs: {column_list: [month, geo_code, gender]}
    meta:
      plan_id: M21
      dimension: uniqueness
      rationale: One row a month, place and gender.
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: month}
    meta: {plan_id: M22, dimension: completeness, rationale: Every row is dated.}
  - type: ExpectNumbersToBeBetween
    kwargs: {value: unemployment_rate, min_value: 0, max_value: 100, optional: true}
    meta: {plan_id: M23, dimension: validity, rationale: It is a percentage of a group.}
  - type: ExpectNumbersToBeBetween
    kwargs: {value: participation_rate, min_value: 0, max_value: 100, optional: true}
    meta: {plan_id: M24, dimension: validity, rationale: It is a percentage of a group.}
  - type: ExpectNumbersToBeBetween
    kwargs: {value: employment_rate, min_value: 0, max_value: 100, optional: true}
    meta: {plan_id: M25, dimension: validity, rationale: It is a percentage of a group.}
  - type: UnexpectedRowsExpectation
    kwargs:
      unexpected_rows_query: |
        SELECT * FROM {batch}
        WHERE abs(labour_force_thousands - employment_thousands - unemployment_thousands) > 0.15 + 1e-9
    meta:
      plan_id: M26
      dimension: consistency
      rationale: The labour force is the employed and the unemployed, each rounded to 0.1.

warning:
  - type: ExpectColumnsToMatchPublished
    kwargs: {allow_added: true}
    meta: {plan_id: M27, dimension: schema, rationale: Dashboards rely on these columns.}
  - type: ExpectHistoryToBeKept
    meta:
      plan_id: M28
      dimension: completeness
      rationale: A model that drops rows is a mistake, unless a source was rolled back.
  - type: ExpectPastValuesNotToTurnNull
    meta: {plan_id: M29, dimension: completeness, rationale: A join that stops matching leaves blanks.}
