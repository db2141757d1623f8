import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.recording import HELPER, SAMPLED, build


@pytest.fixture(scope="session")
def case(tmp_path_factory):
    """Builds a program of tests/cases once."""
    folder = tmp_path_factory.mktemp("cases")

    def built(name):
        return folder / name if (folder / name).exists() else build(f"{name}.c", folder)
    return built


@pytest.fixture
def home():
    """A folder of the user nobody, with a kiri-sampled that they can run."""
    with tempfile.TemporaryDirectory(dir=os.environ.get("PYTEST_DEBUG_TEMPROOT")) as name:
        shutil.copy(SAMPLED, name)
        shutil.copy(HELPER, name)
        os.chown(name, 65534, 65534)
        yield Path(name)
