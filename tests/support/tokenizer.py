"""Runs the tokenizer and its scripts."""
import os

from support.programs import BIN, BUILD, ROOT, require, run


def tokenize(dictionary, text, *arguments, **options):
    """The result of kiri-tokenize on some text or bytes, with its output decoded as it is."""
    result = run(BIN / "kiri-tokenize", "--dict", dictionary, *arguments, text=False,
                 input=text if isinstance(text, bytes) else text.encode(), **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def token_rows(dictionary, text, *arguments):
    """The fields of each token of one line."""
    *rows, end, _ = tokenize(dictionary, text + "\n", *arguments).stdout.split("\n")
    assert end == "EOS"
    return [row.split("\t") for row in rows]


def with_cache(folder, **more):
    """An environment in which the programs and scripts use this cache folder."""
    return {**os.environ, "KIRI_CACHE": str(folder), "KIRI_BUILD": str(BUILD), **more}


def core_dictionary(folder):
    """SudachiDict core, freshly converted by this build."""
    require("micromamba")
    run(ROOT / "scripts" / "fetch-dictionary", "core", env=with_cache(folder), timeout=900)
    return folder / "core.kiri"
