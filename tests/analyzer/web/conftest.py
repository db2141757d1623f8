from support.browser import browser, browser_session  # noqa: F401
