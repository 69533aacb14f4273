{{ typed_observations(source('raw_dlt', 'statcan_observations')) }}
