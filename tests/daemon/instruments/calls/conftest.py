import pytest

from support.counting import build_program


@pytest.fixture(scope="session")
def steady(tmp_path_factory):
    return build_program("steady.c", tmp_path_factory.mktemp("steady"))
