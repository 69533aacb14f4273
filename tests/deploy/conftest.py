import os
import tempfile
from pathlib import Path

import pytest

from tests.deploy.native import Image, Stack
from tests.engines import servers


@pytest.fixture(scope="session")
def image():
    """It lies where the image's user can reach it. IMAGE_DIR names a folder that keeps it for the next time."""
    with tempfile.TemporaryDirectory(prefix="tidegate-image-") as folder:
        built = Image(Path(os.environ.get("IMAGE_DIR") or folder))
        built.root.chmod(0o755)
        built.build()
        yield built


@pytest.fixture
def stack(image, tmp_path):
    image.empty_volumes()
    # As everywhere in the tests, no source has a real address.
    env = {name: value for name, value in os.environ.items() if name.startswith("SOURCES__")}
    with servers.postgres("fsync=off") as postgres:
        yield Stack(image, postgres, tmp_path, env)
