import pytest

from support.recording import build
from support.tables import PROGRAMS


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Builds each program once for each set of flags."""
    programs = {}

    def get(source, *flags, **options):
        key = (source, flags, *options.values())
        if key not in programs:
            programs[key] = build(PROGRAMS / source, tmp_path_factory.mktemp("built"), *flags,
                                  **options)
        return programs[key]
    return get
