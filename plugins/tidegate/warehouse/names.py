"""The schemas. Those that readers use hold only views; the data lies in the stores."""

INCOMING = "raw_incoming"
PUBLISHED = "raw_dlt"
QUARANTINE = "raw_quarantine"
LEDGER = "tidegate"
LOAD_STORE = "tidegate_loads"
#: dbt builds aside in a schema with this prefix and the build's id.
BUILD_STORE_PREFIX = "tidegate_build_"
#: A table that stood where a view had to go is kept, with this and a timestamp after its name.
DISPLACED = "__before_"
#: Stands where a table's name would, for a build of the dbt project.
MARTS = "marts"
