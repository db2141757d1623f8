import pytest

from support.browser import browser as chromium, browser_session, firefox  # noqa: F401


@pytest.fixture(scope="session")
def firefox_session():
    with firefox() as session:
        yield session


@pytest.fixture(params=["chromium", pytest.param("firefox_session", marks=pytest.mark.full)])
def browser(request):
    return request.getfixturevalue(request.param)
