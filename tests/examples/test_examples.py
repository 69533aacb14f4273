import gzip

import pytest

from tests.commands import tidegate
from tests.pipeline import Pipeline


def test_customers_publishes_the_public_file_and_one_null_birthday_stops_dbt(tmp_path, shared):
    pipeline = Pipeline.example(tmp_path, "customers")
    text = gzip.decompress((shared / "data/100knocks/customer.csv.gz").read_bytes()).decode()
    (tmp_path / "data/customer.csv").write_text(text)
    assert pipeline.deliver("customers").outcome == pipeline.build().outcome == "pass"
    men = sum(line.split(",")[2] == "0" for line in text.splitlines())
    assert pipeline.value("SELECT count(*) FROM marts.customers_men") == men

    birthday = text.splitlines()[1].split(",")[4]
    (tmp_path / "data/customer.csv").write_text(text.replace(birthday, "", 1))
    done = tidegate(tmp_path, "run", "--json")

    assert done.code == 1
    assert [check["failed_rows"] for check in done.json["checks"] if not check["success"]] == [1]
    assert done.states("marts")["dbt_run"] == done.states("marts")["dbt_test"] == "skipped"
    assert len(pipeline.quarantined()) == 1
    assert pipeline.value("SELECT count(*) FROM raw_dlt.customers") == 21_971


def test_customers_runs_on_its_own_rows(tmp_path):
    pipeline = Pipeline.example(tmp_path, "customers")

    assert pipeline.deliver("customers").outcome == pipeline.build().outcome == "pass"
    assert pipeline.value("SELECT count(*) FROM marts.customers_men") == 3


@pytest.mark.parametrize(
    ("file", "old", "new", "caught_by"),
    [
        pytest.param("orders", "1002,", ",", "O1", id="null order ids"),
        pytest.param("products", "P02,", "P01,again,1.00\nP02,", "unique_revenue_order_id", id="duplicated grain"),
        pytest.param("products", "P0", "SKU-", "R1", id="a join that drops every row"),
    ],
)
def test_orders_keeps_yesterdays_mart(tmp_path, file, old, new, caught_by):
    pipeline = Pipeline.example(tmp_path, "orders")

    def run():
        return pipeline.close(pipeline.deliver("orders"), pipeline.deliver("products"), pipeline.build()).values()

    assert {table.outcome for table in run()} == {"pass"}
    pipeline.edit(f"data/{file}.csv", old, new)

    (failed,) = (table for table in run() if table.outcome != "pass")
    assert failed.outcome == "critical" and caught_by in failed.message
    assert pipeline.rows("SELECT count(*), sum(revenue) FROM marts.revenue") == [(3, 127.5)]
