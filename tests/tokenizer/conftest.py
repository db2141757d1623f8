import pytest

from support.sudachi_dictionary import build_dictionary


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return build_dictionary(tmp_path_factory.mktemp("tiny"))
