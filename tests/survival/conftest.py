import pytest

pytest.register_assert_rewrite("tests.survival.days", "tests.survival.weather")

from tests.survival.days import Days  # noqa: E402
from tests.survival.forks import start_server  # noqa: E402


@pytest.fixture(scope="session")
def served():
    """Calls a function in the process that forks."""
    with start_server() as server:
        yield lambda function, *arguments: server.submit(function, *arguments).result()


@pytest.fixture(scope="session")
def days(tmp_path_factory):
    return Days(tmp_path_factory.mktemp("days"))
