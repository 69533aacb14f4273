"""The schemas. Those that readers use hold only views; the data lies in the stores."""

INCOMING = "raw_incoming"
PUBLISHED = "raw_dlt"
QUARANTINE = "raw_quarantine"
LEDGER = "tidegate"
LOAD_STORE = "tidegate_loads"
#: With an id after it, the rows that a release waived a check for.
WAIVED = f"{LOAD_STORE}.waived__"
#: dbt builds aside in a schema with this prefix and the build's id.
BUILD_STORE_PREFIX = "tidegate_build_"
#: A table that stood where a view had to go is kept, with this and a timestamp after its name.
DISPLACED = "__before_"
#: A view in the ledger's schema, with this before a table's name, marks a switch that has begun and not ended.
SWITCHING = f"{LEDGER}.switching_"
#: The plan id of the check that holds what a rollback rejected.
ROLLBACK = "ROLLBACK"
#: Stands where a table's name would, for a build of the dbt project.
MARTS = "marts"


def published_name(name: str) -> str:
    """What readers call a table, once its candidate has passed."""
    schema, _, table = name.partition(".")
    return f"{PUBLISHED}.{table}" if table and schema == INCOMING else name
