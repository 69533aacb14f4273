unit_tests:
  - name: inflation_goes_by_date_and_daily_series_by_the_month
    model: macro_monthly
    given:
      - input: ref('int_macro__observations')
        format: csv
        rows: |
          obs_date,series_name,value
          2019-04-01,cpi_all_items,100
          2020-03-01,cpi_all_items,104
          2020-04-01,cpi_all_items,105
          2020-04-01,policy_rate,1.75
          2020-04-30,policy_rate,0.25
          2020-04-01,usd_cad,1.25
          2020-04-30,usd_cad,1.75
    expect:
      format: csv
      rows: |
        month,headline_yoy,policy_rate,real_policy_rate,usd_cad
        2019-04-01,,,,
        2020-03-01,,,,
        2020-04-01,5,0.25,-4.75,1.5

  - name: the_spread_needs_both_rates_on_the_day
    model: fct_open_economy_daily
    given:
      - input: ref('int_macro__observations')
        format: csv
        rows: |
          obs_date,series_name,value
          2020-04-01,cpi_all_items,105
          2020-04-03,policy_rate,0.25
          2020-04-03,us_policy_rate,1
          2020-04-03,usd_cad,1.5
          2020-04-03,oil_wti_usd,-30
          2020-04-04,us_policy_rate,1
    expect:
      format: csv
      rows: |
        obs_date,policy_rate_spread,oil_wti_cad
        2020-04-03,-0.75,-45
        2020-04-04,,

  - name: employment_is_compared_within_a_place_and_gender
    model: fct_labour_monthly
    given:
      - input: ref('int_labour__headline')
        format: csv
        rows: |
          month,geo_code,gender_id,characteristic_id,value
          2019-04-01,QC,1,3,200
          2020-03-01,QC,1,3,190
          2020-04-01,QC,1,3,150
          2020-04-01,QC,3,3,70
          2020-04-01,AB,1,3,90
    expect:
      format: csv
      rows: |
        month,geo_code,gender,employment_change_thousands,employment_yoy
        2019-04-01,QC,total,,
        2020-03-01,QC,total,,
        2020-04-01,QC,total,-40,-25
        2020-04-01,QC,women,,
        2020-04-01,AB,total,,

  - name: prices_are_compared_within_a_vector
    model: fct_cpi_monthly
    given:
      - input: ref('int_cpi__components')
        format: csv
        rows: |
          month,vector,cpi
          2019-04-01,v1,100
          2020-03-01,v1,120
          2020-04-01,v1,150
          2020-04-01,v2,90
    expect:
      format: csv
      rows: |
        month,vector,cpi_mom,cpi_yoy
        2019-04-01,v1,,
        2020-03-01,v1,,
        2020-04-01,v1,25,50
        2020-04-01,v2,,

  - name: gdp_growth_is_annualised_by_compounding
    model: fct_gdp_quarterly
    given:
      - input: ref('stg_statcan__gdp')
        format: csv
        rows: |
          quarter,vector,value
          2019-04-01,v62305752,200
          2020-01-01,v62305752,100
          2020-04-01,v62305752,150
          2020-04-01,v62305783,999
    expect:
      format: csv
      rows: |
        quarter,real_gdp_qoq,real_gdp_annualised,real_gdp_yoy
        2019-04-01,,,
        2020-01-01,,,
        2020-04-01,50,406.25,-25
