"""The same tests however they are started."""
import os

import pytest

from support.programs import IS_X86

collect_ignore = ["arm64"] * IS_X86

# Under sudo the daemon would run commands as the user, who cannot enter root's temporary folders.
for variable in "SUDO_UID", "SUDO_GID", "SUDO_USER":
    os.environ.pop(variable, None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failed test."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
