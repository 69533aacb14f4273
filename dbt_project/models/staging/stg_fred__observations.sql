{{ typed_observations(source('raw_dlt', 'fred_observations')) }}
