import pytest

from tests.pipeline import write_rates
from tidegate.errors import TidegateError


def test_a_spec_on_a_users_view_of_the_marts_lets_no_build_through(rates):
    def judge(asset):
        check = {"type": "ExpectColumnValuesToBeBetween", "kwargs": {"column": "rate", "max_value": 12}}
        rates.write("gx/specs/total.yml", {"asset": asset, "critical": [check]})

    rates.set(dbt={"project": "dbt"})
    rates.write("dbt/dbt_project.yml", "name: totals\n")
    rates.write("dbt/models/total.sql", "select sum(cast(rate as int)) as rate from raw_dlt.rates")
    rates.execute("CREATE VIEW main.unrelated AS SELECT 1 AS rate")
    judge("main.unrelated")
    assert rates.build().outcome == "pass"
    rates.execute("CREATE VIEW marts.mine AS FROM total; CREATE VIEW main.board AS FROM marts.mine")
    write_rates(rates, north=9, south=9)
    rates.deliver("rates")

    judge("main.board")
    with pytest.raises(TidegateError, match=r"main\.board is a view on the live marts\.total"):
        rates.build()
    assert rates.value("FROM main.board") == 11
