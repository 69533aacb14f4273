"""The schemas. Those that readers use hold only views; the data lies in the stores."""

INCOMING = "raw_incoming"
PUBLISHED = "raw_dlt"
QUARANTINE = "raw_quarantine"
LEDGER = "tidegate"
LOAD_STORE = "tidegate_loads"
#: dbt builds aside in this prefix plus the model's own schema.
BUILD_STORE_PREFIX = "tidegate_build_"
#: Stands where a table's name would, for a build of the dbt project.
MARTS = "marts"
