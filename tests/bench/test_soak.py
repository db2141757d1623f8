"""A short soak, so that the long one keeps working."""
import sys

import pytest

from support.programs import ROOT, run


@pytest.mark.full
def test_a_short_soak():
    report = run(sys.executable, ROOT / "bench/calls/soak", "--attaches", 20, "--seed", 1, "--",
                 "--frequency", 99, timeout=600).stdout
    figures = dict(line.rsplit(maxsplit=1) for line in report.splitlines())
    assert (figures["attaches"], figures["harmed"]) == ("20", "0")
    assert int(figures["signals while patched"]) > 0
