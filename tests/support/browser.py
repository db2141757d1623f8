"""Headless Chromium and Firefox, for reports that are opened as files."""
import contextlib
import os

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.support.wait import WebDriverWait

from support.programs import conda_environment, require

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--disable-smooth-scrolling", "--host-resolver-rules=MAP * ~NOTFOUND"]


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, fragment="", size=(1400, 1300), **conditions):
        """`address` is a path or a URL."""
        self.driver.get("about:blank")
        self.emulate(size, **conditions)
        self.driver.get((address if isinstance(address, str) else address.as_uri()) + fragment)
        if conditions.get("scripts", True):
            self.settle()

    def emulate(self, size, scheme="light", scripts=True, phone=False):
        command = self.driver.execute_cdp_cmd
        command("Emulation.setDeviceMetricsOverride",
                {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": phone})
        command("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        command("Emulation.setEmulatedMedia",
                {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        command("Emulation.setScriptExecutionDisabled", {"value": not scripts})

    def tap(self, selector, text):
        box = self.evaluate("arguments[0].getBoundingClientRect().toJSON()",
                            self.element(selector, text))
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind, points in ("touchStart", [point]), ("touchEnd", []):
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent",
                                        {"type": kind, "touchPoints": points})

    def settle(self):
        """Waits for what the page does before its next painting."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def wait_for(self, condition):
        return WebDriverWait(self.driver, 60, poll_frequency=0.05).until(lambda _: condition())

    def element(self, selector, text=None):
        """The first element that has exactly that text, if one is given."""
        if text is None:
            return self.driver.find_element(By.CSS_SELECTOR, selector)
        found = self.evaluate("[...document.querySelectorAll(arguments[0])]"
                              ".find((element) => element.textContent === arguments[1])",
                              selector, text)
        assert found, (selector, text, self.texts(selector))
        return found

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])]"
                             ".map((element) => element.textContent)", selector)

    def rows(self, selector):
        """For each element, the pieces of text in it."""
        return self.evaluate("""[...document.querySelectorAll(arguments[0])].map((element) => {
            const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), pieces = [];
            while (walker.nextNode()) pieces.push(walker.currentNode.data);
            return pieces;
        })""", selector)

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def scrolled_to(self, selector, text):
        return self.element(selector, text)

    def hover(self, selector, text=None):
        self.actions().move_to_element(self.scrolled_to(selector, text)).perform()

    def click(self, selector, text=None):
        self.actions().click(self.scrolled_to(selector, text)).perform()

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def errors(self):
        """What went wrong in the page since the previous call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]


class Firefox(Browser):
    def emulate(self, size):
        self.driver.set_window_size(*size)

    def scrolled_to(self, selector, text):
        element = self.element(selector, text)
        self.evaluate("arguments[0].scrollIntoView({block: 'nearest'})", element)
        return element

    def errors(self):
        """Its driver has no log, so only the tests' own checks find faults here."""
        return []


@contextlib.contextmanager
def firefox():
    programs = conda_environment("firefox", "firefox", "geckodriver") / "bin"
    options = webdriver.FirefoxOptions()
    options.binary_location = str(programs / "FirefoxApp" / "firefox")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    service = FirefoxService(str(programs / "geckodriver"), log_path=os.devnull)
    with webdriver.Firefox(service=service, options=options) as driver:
        yield Firefox(driver)


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(require("chromedriver")), options=options) as driver:
        yield Browser(driver)


@pytest.fixture(scope="session")
def browser_session():
    with chromium() as session:
        yield session


@pytest.fixture
def browser(browser_session):
    """The test fails if a page throws, or tries to load what it may not."""
    yield browser_session
    assert browser_session.errors() == []
