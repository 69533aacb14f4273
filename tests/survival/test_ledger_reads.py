"""A long ledger costs a step one reading of its decisions, however often the step asks."""

import pytest

from tidegate.warehouse.duckdb import DuckDBWarehouse
from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.records import Decision


def publishing(load_id):
    return Decision(table_name="t", load_id=load_id, action="publish")


def test_only_new_decisions_are_read_again_and_an_undone_one_is_forgotten(monkeypatch):
    with DuckDBWarehouse().open() as warehouse:
        ledger, counts, read = Ledger(warehouse), [], Ledger.read
        ledger.create()
        for number in range(10):
            ledger.decide(publishing(str(number)))
        monkeypatch.setattr(Ledger, "read", lambda *given: counts.append(len(found := read(*given))) or found)

        assert ledger.history("t").live_id == "9"
        with pytest.raises(KeyError), warehouse.transaction():
            ledger.decide(publishing("undone"))
            assert ledger.history("t").live_id == "undone"
            raise KeyError
        assert counts == [10, 2]

        ledger.decide(publishing("next"))
        assert ledger.history("t").published == [*"0123456789", "next"]
