"""Misuse, which is refused before any connection is made."""
import pytest

from support.fleet import load, query

pytestmark = pytest.mark.unsanitized


def test_there_is_no_default_server():
    assert "KIRI_CLICKHOUSE" in load("", "a.trace", status=2).stderr


@pytest.mark.parametrize("url, cause", [("server:8123", "must start with http://"),
                                        ("http://me:secret/word@", "port is not a number"),
                                        ("http://me:secret#word@", "%23")])
def test_a_bad_url_is_explained_and_not_shown(url, cause):
    log = query(url, status=1).stderr
    assert cause in log and "secret" not in log


@pytest.mark.parametrize("options, advice", [
    (["--from", "01/02/2026"], "2026-03-01"), (["--last", "soon"], "15m"),
    (["--from", "9:30", "--to", "9:00"], "later than"), (["--group", "thread"], "process")])
def test_a_bad_option_gets_advice(options, advice):
    assert advice in query("unused", *options, status=2).stderr
