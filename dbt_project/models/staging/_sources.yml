sources:
  - name: raw_dlt
    description: What passed its incoming gate, as delivered. Every column is text.
    schema: raw_dlt
    tables:
      - name: statcan_cpi_full
        description: Statistics Canada table 18-10-0004, the Consumer Price Index.
      - name: statcan_gdp_full
        description: Statistics Canada table 36-10-0104, expenditure-based GDP.
      - name: statcan_lfs_full
        description: Statistics Canada table 14-10-0287, the Labour Force Survey.
      - name: statcan_releases
        description: The release from which each whole table was published.
      - name: statcan_observations
        description: Single series from Statistics Canada's Web Data Service.
      - name: boc_observations
        description: Series from the Bank of Canada's Valet API.
      - name: fred_observations
        description: Series from FRED, of the Federal Reserve Bank of St. Louis.
