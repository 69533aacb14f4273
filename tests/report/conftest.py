import shutil

import pytest

from tests.pipeline import Pipeline, rates_project

SERIES = {"key": ["place"], "period": "month", "value": "rate"}


class Rates(Pipeline):
    def day(self, rate, *, note="fine", places=("north",)):
        """A run in which the newest rate of each place is `rate`. Returns the gate's result."""
        quoted = note.replace('"', '""')
        rows = [f"{place},2026-0{month},{month},fine" for place in places for month in (1, 2, 3)]
        rows += [f'{place},2026-04,{rate},"{quoted}"' for place in places]
        self.write("rates.csv", "\n".join(["place,month,rate,note", *rows, ""]))
        result = self.deliver("rates")
        self.close(result)
        return result

    def add_to_spec(self, text):
        with (self.root / "gx/specs/incoming/rates.yml").open("a") as spec:
            spec.write(f"{text}\n")


@pytest.fixture(scope="session")
def after_a_good_day(tmp_path_factory):
    pipeline = Rates(rates_project(tmp_path_factory.mktemp("rates"), owner="labour-desk", series=SERIES).root)
    pipeline.edit("gx/specs/incoming/rates.yml", "plan_id: R1", "{plan_id: R1, dimension: validity, rationale: Half.}")
    assert pipeline.day(4).outcome == "pass"
    return pipeline.root


@pytest.fixture
def rates(after_a_good_day, tmp_path):
    """A project whose first load is live. A rate over 50 is critical (R1), and one over 10 warns (R2)."""
    return Rates(shutil.copytree(after_a_good_day, tmp_path.resolve() / "project"))
