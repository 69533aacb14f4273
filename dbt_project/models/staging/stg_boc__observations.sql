{{ typed_observations(source('raw_dlt', 'boc_observations')) }}
