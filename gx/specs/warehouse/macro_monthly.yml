description: The monthly overview.
asset: macro_monthly
batch_definition: full
owner: macro-team
series: {period: month, value: cpi_all_items}

critical:
  - type: ExpectColumnValuesToBeUnique
    kwargs: {column: month}
    meta: {plan_id: Q07, dimension: uniqueness, rationale: One row a month.}
  - type: ExpectColumnValuesToNotBeNull
    kwargs: {column: month}
    meta: {plan_id: Q07b, dimension: completeness, rationale: Every row has its month.}
  - type: ExpectNumbersToBeBetween
    kwargs: {value: cpi_all_items, min_value: 0, strict_min: true, optional: true}
    meta: {plan_id: M01, dimension: validity, rationale: A price index is above zero.}
  - type: ExpectNumbersToBeBetween
    kwargs: {value: unemployment_rate, min_value: 0, max_value: 100, optional: true}
    meta: {plan_id: M02, dimension: validity, rationale: It is a percentage of a group.}
  - type: ExpectNumbersToBeBetween
    kwargs: {value: us_unemployment_rate, min_value: 0, max_value: 100, optional: true}
    meta: {plan_id: M03, dimension: validity, rationale: It is a percentage of a group.}

warning:
  - type: ExpectNumbersToBeBetween
    kwargs: {value: headline_yoy, min_value: -20, max_value: 25, optional: true}
    meta: {plan_id: M04, dimension: accuracy, rationale: It has run from -17.8 to 21.6 since 1914.}
  - type: ExpectColumnsToMatchPublished
    kwargs: {allow_added: true}
    meta: {plan_id: M05, dimension: schema, rationale: Dashboards rely on these columns.}
  - type: ExpectHistoryToBeKept
    meta:
      plan_id: M06
      dimension: completeness
      rationale: A model that drops rows is a mistake, unless a source was rolled back.
  - type: ExpectPastValuesNotToTurnNull
    meta: {plan_id: M07, dimension: completeness, rationale: A join that stops matching leaves blanks.}
