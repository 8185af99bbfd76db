"""A real Chromium, with nothing to reach but the server under test."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LOOPBACK = "http://127.0.0.1:"
PATIENCE_MILLISECONDS = 60_000
MISSING = "The browser tests need Chromium: install it, or set CHROMIUM to its path."


@contextmanager
def chromium():
    """Playwright runs an event loop, in which Django refuses to query. Keep one for a module."""
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        (pytest.fail if os.environ.get("REQUIRE_ALL_TESTS") else pytest.skip)(MISSING)
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def window(browser, url, **options):
    """A page with its own cookies. A script error or a policy violation fails the test."""
    context = browser.new_context(base_url=url, **options)
    context.set_default_timeout(PATIENCE_MILLISECONDS)
    page = context.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(LOOPBACK) or faults.append(sent.url))
    try:
        yield page
    finally:
        context.close()
    assert faults == []
