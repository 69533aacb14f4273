import json
import subprocess
import sys
from pathlib import Path
from threading import Thread

import pytest

from tests.integrations.stand_in import TOKEN, StandIn

MODELS = Path(__file__).parents[2] / ".tidegate" / "openmetadata" / "metadata"


@pytest.fixture(scope="session")
def judge():
    """Gives what OpenMetadata's own model finds wrong with a request, or None."""
    if not MODELS.is_dir():
        pytest.skip("needs OpenMetadata's models, which `make test` installs")
    command = [sys.executable, Path(__file__).with_name("openmetadata_models.py"), MODELS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(kind, body):
            print(json.dumps([kind, body]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.fixture
def server(judge, monkeypatch):
    monkeypatch.setenv("OPENMETADATA_JWT", TOKEN)
    with StandIn(judge) as stand_in:
        Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        yield stand_in
        stand_in.shutdown()
    assert TOKEN not in json.dumps(stand_in.requests)
