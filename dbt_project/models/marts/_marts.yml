# A max_age_days runs from a period's first day to a little after the next period's usual release.
models:
  - name: macro_monthly
    description: >
      Canada's economy, with US comparisons: one row a month. A figure is null until it is released, and the newest
      month's averages cover its days so far.
    data_tests:
      - has_grain: {name: macro_monthly_grain, arguments: {columns: [month]}}
    columns:
      - {name: month, description: The month's first day.}
      - {name: cpi_all_items, description: "The all-items CPI, 2002=100, not seasonally adjusted."}
      - {name: headline_yoy, description: Percent change in the CPI from the same month a year before.}
      - {name: unemployment_rate, description: "Percent, ages 15 and over, seasonally adjusted."}
      - {name: policy_rate, description: "The target for the overnight rate, in percent, on the month's last day with a value."}
      - {name: real_policy_rate, description: "policy_rate less headline_yoy, in percentage points."}
      - {name: yield_2y, description: "The 2-year benchmark bond yield, in percent: the month's average."}
      - {name: yield_10y, description: "The 10-year benchmark bond yield, in percent: the month's average."}
      - {name: yield_curve_slope, description: "yield_10y less yield_2y, in percentage points."}
      - {name: usd_cad, description: "Canadian dollars for one US dollar: the month's average."}
      - {name: oil_wti_usd, description: "West Texas Intermediate, in US dollars a barrel: the month's average."}
      - {name: us_headline_yoy, description: Percent change in the seasonally adjusted US CPI from a year before.}
      - {name: us_unemployment_rate, description: "Percent, seasonally adjusted."}
      - {name: us_policy_rate, description: "The effective federal funds rate, in percent, on the month's last day with a value."}

  - name: fct_open_economy_daily
    description: One row for each day on which any of its series has a value. Nothing is carried over a closed market.
    data_tests:
      - has_grain: {name: fct_open_economy_daily_grain, arguments: {columns: [obs_date]}}
    columns:
      - {name: obs_date, description: The day.}
      - {name: usd_cad, description: "The Bank of Canada's daily rate, in Canadian dollars for one US dollar, from 2017."}
      - {name: usd_cad_new_york, description: "The noon rate in New York, from 1971."}
      - {name: oil_wti_usd, description: "West Texas Intermediate, in US dollars a barrel. It has been negative."}
      - {name: oil_wti_cad, description: The same at that day's usd_cad.}
      - {name: policy_rate, description: "The Bank of Canada's target for the overnight rate, in percent."}
      - {name: us_policy_rate, description: "The effective federal funds rate, in percent."}
      - {name: policy_rate_spread, description: "policy_rate less us_policy_rate, in percentage points."}

  - name: fct_labour_monthly
    description: One row for each month, place and gender. Ages 15 and over, seasonally adjusted; rates are in percent.
    data_tests:
      - has_grain: {name: fct_labour_monthly_grain, arguments: {columns: [month, geo_code, gender]}}
      - is_fresh:
          name: fct_labour_monthly_is_fresh
          arguments: {period: month, value: unemployment_rate, max_age_days: 80}
    columns:
      - {name: geo_code, description: "A province's postal code, or CA for their sum."}
      - {name: gender, description: "men, women, or total for their sum."}
      - {name: employment_change_thousands, description: Jobs gained since the month before.}
      - {name: employment_yoy, description: Percent change in employment from a year before.}

  - name: fct_cpi_monthly
    description: One row for each month, place and main component. Not seasonally adjusted.
    data_tests:
      - has_grain: {name: fct_cpi_monthly_grain, arguments: {columns: [month, geo_code, component_code]}}
      - is_fresh: {name: fct_cpi_monthly_is_fresh, arguments: {period: month, value: cpi, max_age_days: 95}}
    columns:
      - {name: geo_code, description: "CA, a province such as ON, or a city such as ON-TORONTO."}
      - {name: component_code, description: "Such as all_items, food or shelter. Components overlap and have no weights here."}
      - {name: cpi, description: The index level on index_base.}
      - {name: cpi_mom, description: Percent change from the month before.}
      - {name: cpi_yoy, description: Percent change from the same month a year before.}

  - name: fct_gdp_quarterly
    description: >
      One row a quarter, in millions of chained dollars, seasonally adjusted at annual rates. Chained parts do not add
      up to their total.
    data_tests:
      - has_grain: {name: fct_gdp_quarterly_grain, arguments: {columns: [quarter]}}
      - is_fresh:
          name: fct_gdp_quarterly_is_fresh
          arguments: {period: quarter, value: real_gdp_millions, max_age_days: 260}
    columns:
      - {name: quarter, description: The quarter's first day.}
      - {name: price_basis, description: "Such as Chained (2017) dollars."}
      - {name: imports_millions, description: Stored as a positive number.}
      - {name: real_gdp_qoq, description: Percent change from the quarter before.}
      - {name: real_gdp_annualised, description: That change compounded over four quarters.}
      - {name: real_gdp_yoy, description: Percent change from the same quarter a year before.}
