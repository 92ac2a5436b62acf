"""Headless browsers, for the viewer's tests, its benchmark and its picture."""

import os
import shutil
from pathlib import Path

from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Firefox, FirefoxOptions, FirefoxService, Remote
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage""".split()


def is_installed() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


def open_browser(width: int = 1440, height: int = 900, downloads: Path | None = None) -> Chrome:
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):  # as root it does not start otherwise
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = Chrome(options, ChromeService(shutil.which("chromedriver")))
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    if downloads:
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
    return browser


def open_firefox(downloads: Path, width: int = 1440, height: int = 900) -> Firefox:
    """It needs firefox or firefox-esr, and geckodriver, on the PATH."""
    options = FirefoxOptions()
    options.binary_location = shutil.which("firefox") or shutil.which("firefox-esr")
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)  # the folder below
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    options.set_preference("browser.download.viewableInternally.enabledTypes", "")
    for service in ("network.captive-portal-service", "network.connectivity-service", "media.gmp-provider"):
        options.set_preference(f"{service}.enabled", False)
    browser = Firefox(options, FirefoxService(shutil.which("geckodriver")))
    browser.set_window_size(width, height)
    return browser


def wait_for(browser: Remote, selector: str, seconds: float = 60) -> None:
    WebDriverWait(browser, seconds, 0.02).until(lambda _: browser.find_elements("css selector", selector), selector)
