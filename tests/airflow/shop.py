"""A small project with synthetic figures: a file of sales for each month, and one mart."""

import calendar

from tests.pipeline import Pipeline

SPEC = {
    "asset": "incoming_sales",
    "masked_columns": ["card"],
    "critical": [
        {
            "type": "ExpectColumnValuesToBeBetween",
            "kwargs": {"column": "amount", "min_value": 0},
            "meta": {"plan_id": "S01", "rationale": "Refunds come in another file."},
        }
    ],
    "warning": [
        {
            "type": "ExpectColumnValuesToBeBetween",
            "kwargs": {"column": "amount", "max_value": 100},
            "meta": {"plan_id": "S02"},
        }
    ],
}
CARD = "4000-1234-5678"


class Shop(Pipeline):
    @classmethod
    def make(cls, root, **settings):
        sources = {"sales": {"file": "data/sales_{month}.csv", "period": "day"}}
        shop = cls.empty(root, name="shop", first_month="2020-01", sources=sources, **settings)
        shop.write("gx/specs/incoming/sales.yml", SPEC)
        return shop

    def add_marts(self):
        self.set(dbt={"project": "dbt_project"})
        self.write("dbt_project/dbt_project.yml", {"name": "shop", "profile": "shop"})
        sources = [{"name": "raw", "schema": "raw_dlt", "tables": [{"name": "sales"}]}]
        self.write("dbt_project/models/sources.yml", {"sources": sources})
        self.write(
            "dbt_project/models/revenue.sql",
            """
            select left(day, 7) as month, count(*) as days, sum(cast(amount as integer)) as total
            from {{ source('raw', 'sales') }} group by 1
            """,
        )
        self.write("gx/assets.yml", {"revenue": {"table": "marts.revenue"}})
        unique = {"type": "ExpectColumnValuesToBeUnique", "kwargs": {"column": "month"}, "meta": {"plan_id": "R01"}}
        self.write("gx/specs/warehouse/revenue.yml", {"asset": "revenue", "critical": [unique]})

    def sell(self, month, first=1, note="fine"):
        """One sale of 1 on each day but the first."""
        days = calendar.monthrange(*map(int, month.split("-")))[1]
        quoted = '"' + note.replace('"', '""') + '"'
        rows = [f"{month}-{day:02},{first if day == 1 else 1},{CARD},{quoted}\n" for day in range(1, days + 1)]
        self.write(f"data/sales_{month}.csv", "day,amount,card,note\n" + "".join(rows))

    def revenue(self):
        return dict(self.rows("SELECT month, total FROM marts.revenue"))
