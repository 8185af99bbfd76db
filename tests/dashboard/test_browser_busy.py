"""Forms that a busy server refuses, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from teamlore.admission.middleware import busy_page
from tests.dashboard.test_browser import PROJECT, ada, browser, page, press  # noqa: F401

# ruff: noqa: F811 (fixtures)
pytestmark = pytest.mark.slow
TYPED = "Refunds take three days."


def refuse_next_post(page):
    refusals = [busy_page()]

    def answer(route):
        if route.request.method == "POST" and refusals:
            route.fulfill(status=503, content_type="text/html", body=refusals.pop())
        else:
            route.fallback()

    page.route("**/*", answer)


def test_what_was_typed_outlives_a_refusal_and_is_saved_once(page, ada):
    page.goto(PROJECT)
    page.keyboard.press("n")
    text = page.get_by_label("What should be remembered?")
    text.fill(TYPED)
    refuse_next_post(page)
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("heading", name="The server is busy")).to_be_visible()
    page.wait_for_load_state()
    assert TYPED in page.evaluate("sessionStorage.drafts")
    page.reload()
    expect(page.locator("[data-item]")).to_contain_text(TYPED)
    assert TYPED not in page.evaluate("sessionStorage.drafts")

    page.keyboard.press("j")
    page.keyboard.press("e")
    text = page.get_by_label("Text", exact=True)
    text.fill("Refunds take a week.")
    refuse_next_post(page)
    press(page, "Save")
    expect(page.get_by_text("The server is busy")).to_be_visible()
    expect(text).to_have_value("Refunds take a week.")
