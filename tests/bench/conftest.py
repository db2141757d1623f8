import json

import pytest

from support.sudachi_dictionary import build_dictionary

TEXTS = ["東京都庁に行った。", "三千円", "", "アイスクリーム"]


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """Options for a corpus of 4 texts, 19 characters and 9 tokens, with a tiny dictionary."""
    folder = tmp_path_factory.mktemp("workload")
    (folder / "texts.json").write_text(json.dumps(TEXTS))
    return ["--dict", build_dictionary(folder), "--corpus", folder / "texts.json"]
