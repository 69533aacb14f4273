"""Evidence for checks that GX did not run: dbt's tests, a rollback's, and what is left after a waiver."""

import re

import msgspec
from msgspec.structs import replace

from tidegate.audit.masking import MASK
from tidegate.digest import digest
from tidegate.steps.run import Run
from tidegate.verdict import CheckResult
from tidegate.warehouse.records import Load

SAMPLE_ROWS = 10


def with_rows(run: Run, check: CheckResult, sql: str) -> CheckResult:
    """The check with its failing rows, and a sample of them in which masked columns are hidden."""
    columns = list(run.warehouse.query_columns(sql))
    hidden = {name for name in columns if name.lower() in run.masked_columns} | set(check.masked_columns)
    mentioned = {name for name in run.masked_columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql.lower())}
    if check.type == "dbt test" and mentioned:
        # A test's SQL can give a masked value any name.
        hidden = set(columns)
    rows = run.warehouse.rows(f"SELECT * FROM ({sql}) AS failing LIMIT {SAMPLE_ROWS}")
    shown = [{name: MASK if name in hidden else value for name, value in row.items()} for row in rows]
    sample = tuple(msgspec.json.decode(msgspec.json.encode(shown, enc_hook=str)))
    return replace(check, failing_rows_sql=sql, sample=sample, masked_columns=tuple(sorted(hidden)))


def finding(check: CheckResult, load: Load) -> str:
    """What a check without failing rows found. If it shows no value, it is taken to differ in every other load."""
    is_unknown = check.observed_value in (None, MASK)
    return digest(check.observed_value, check.message, load.load_id if is_unknown else None)
