import pytest

from tests.pipeline import rates_project, write_rates


@pytest.fixture
def rates(tmp_path):
    """A project whose first good load is live."""
    pipeline = rates_project(tmp_path)
    write_rates(pipeline, north=5, south=6)
    assert pipeline.deliver("rates").outcome == "pass"
    return pipeline
