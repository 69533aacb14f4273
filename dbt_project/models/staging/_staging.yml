# No tests here: each would scan millions of rows again for keys that the incoming gates have proved.
models:
  - name: stg_statcan__cpi
    description: One row for each vector and month, for every place, product and index base. Not seasonally adjusted.
    columns:
      - {name: month, description: The month's first day.}
      - {name: geo_code, description: "CA, a province such as ON, or a city such as ON-TORONTO."}
      - {name: component_id, description: StatCan's member id for the product. It outlasts the label.}
      - {name: component, description: "StatCan's label, such as All-items."}
      - {name: cpi, description: The index level. Null where suppressed.}
      - {name: index_base, description: "Mostly 2002=100. Compare levels only within one base."}

  - name: stg_statcan__lfs
    description: >
      One row for each vector and month. Estimates stand beside their standard errors, and adjusted figures beside
      unadjusted and trend-cycle ones, so filter before adding anything up.
    columns:
      - {name: month, description: The month's first day.}
      - {name: geo_code, description: CA or a province's postal code.}
      - {name: value, description: Thousands of persons or percent. Null where suppressed.}
      - {name: coordinate, description: "Member ids of place, characteristic, gender, age group, statistic and data type."}

  - name: stg_statcan__gdp
    description: One row for each vector and quarter, on every price basis.
    columns:
      - {name: quarter, description: The quarter's first day.}
      - {name: price_basis, description: "A label that changes on rebasing, while the vector stays."}
      - {name: value, description: In the row's unit and scalar factor.}

  - name: stg_statcan__releases
    description: When each published whole table was released.
    columns:
      - {name: release_time, description: "Toronto's local time, as StatCan wrote it."}

  - name: stg_statcan__observations
    description: One row for each vector and period. A month or a quarter is dated by its first day.

  - name: stg_boc__observations
    description: One row for each series and business day.

  - name: stg_fred__observations
    description: One row for each series and period. A holiday has a row with a null value.
