models:
  - name: int_macro__observations
    description: One row for each API series and date that has a value.
    data_tests:
      - has_grain: {name: int_macro__observations_grain, arguments: {columns: [series_name, obs_date]}}
    columns:
      - {name: obs_date, description: "The day, or the first day of the month or quarter."}
      - {name: series_name, description: "Such as cpi_all_items. A series with no name yet is <provider>:<its id>."}
      - {name: value, description: In the provider's unit.}

  - name: int_labour__headline
    description: >
      The seasonally adjusted estimates for ages 15 and over: one row for each month, place, gender and characteristic.
      The only table built by scanning the whole survey.
    data_tests:
      - has_grain:
          name: int_labour__headline_grain
          arguments: {columns: [month, geo_code, gender_id, characteristic_id]}

  - name: int_cpi__components
    description: >
      All-items, the eight main components and six aggregates: one row for each month, place and component.
      The only table built by scanning the whole index.
