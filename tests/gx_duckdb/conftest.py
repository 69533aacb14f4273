import duckdb
import great_expectations as gx
import pytest

from tidegate.gx_duckdb import add_connection, evidence


class Bench:
    """An in-memory database behind a GX context."""

    def __init__(self):
        self.connection = duckdb.connect()
        self.context = gx.get_context(mode="ephemeral")
        self.context.variables.progress_bars = {"globally": False}
        self.source = add_connection(self.context, "db", self.connection)
        self.engine = self.source.get_execution_engine()

    def batch(self, query):
        asset = self.source.add_query_asset(f"asset{len(self.source.assets)}", query)
        return asset.add_batch_definition_whole_table("all").get_batch()

    def column(self, values, type_="VARCHAR"):
        """A batch of one column, x."""
        table = f"t{len(self.source.assets)}"
        self.connection.execute(f"CREATE TABLE {table} (x {type_})")
        for value in values:
            self.connection.execute(f"INSERT INTO {table} VALUES (?)", [value])
        return self.batch(f"SELECT * FROM {table}")

    def validate(self, batch, checks, result_format="BASIC"):
        """The results of one validation, in the checks' order."""
        numbered = [check.copy(update={"meta": {"n": n}}) for n, check in enumerate(checks)]
        results = batch.validate(gx.ExpectationSuite("suite", numbered), result_format=result_format).results
        return sorted(results, key=lambda result: result.expectation_config.meta["n"])

    def judge(self, batch, check):
        """Success, failed rows and rows judged, having checked that the evidence's SQL finds as many."""
        result = batch.validate(check)
        assert not self.error(result)
        found = evidence(batch, result)
        if found.failing_rows_sql:
            assert len(self.fetch(found.failing_rows_sql)) == found.failed_rows
        return result.success, found.failed_rows, found.rows_judged

    def fetch(self, sql):
        return self.connection.execute(sql).fetchall()

    @staticmethod
    def error(result):
        info = result.exception_info
        records = [info] if "raised_exception" in info else info.values()
        return next((record["exception_message"] for record in records if record["raised_exception"]), None)

    def record_statements(self):
        sent, rows = [], self.engine.rows
        self.engine.rows = lambda sql: sent.append(sql) or rows(sql)
        return sent


@pytest.fixture
def db():
    bench = Bench()
    with bench.connection:
        yield bench
