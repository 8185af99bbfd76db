"""What the script does for every form, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.dashboard.test_browser import PASSWORD, PROJECT, ada, browser, page, press  # noqa: F401

# ruff: noqa: F811 (fixtures)
pytestmark = pytest.mark.slow
TYPED = "Refunds take three days."


def sign_in(page, login):
    page.get_by_label("Username or email").fill(login)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.locator("[data-person]")).to_be_visible()


def test_typed_text_survives_more_fields_and_a_pin_until_it_is_saved(page, ada):
    memory = ada.remember("Refunds take five days.")
    page.goto(PROJECT)
    page.keyboard.press("j")
    page.keyboard.press("e")
    text = page.get_by_label("Text", exact=True)
    text.fill(TYPED)
    page.reload()
    expect(text).to_have_value(TYPED)
    page.get_by_role("link", name="More fields").click()
    expect(page.get_by_label("Topic")).to_be_visible()
    expect(text).to_have_value(TYPED)
    ada.call("PATCH", f"/memories/{memory['id']}", version=1, text="Refunds take nine days.")
    page.reload()
    expect(page.get_by_text("Meanwhile it was changed to “Refunds take nine")).to_be_visible()
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    expect(text).to_have_value(TYPED)
    press(page, "Save")
    expect(page.locator(".toast")).to_contain_text("Saved")
    assert ada.read(memory)["text"] == TYPED
    assert TYPED not in page.evaluate("sessionStorage.drafts")


def test_a_draft_outlives_the_session_and_is_not_shown_to_the_next_person(page, ada, organisation):
    page.goto("/account")
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    page.get_by_role("button", name="Set the password").dblclick()
    expect(page.get_by_text("Your password is set")).to_be_visible()
    page.goto("/people")
    page.keyboard.press("n")
    page.get_by_label("Username").fill("fay")
    page.get_by_label("Email").fill("fay@acme.test")
    page.get_by_role("button", name="Make an invitation link").dblclick()
    invitation = page.locator(".copyable pre").text_content()
    ada.post("/grants", principal="person:fay", role="writer", scope="project:billing")

    page.goto(PROJECT)
    page.keyboard.press("n")
    text = page.get_by_label("What should be remembered?")
    text.fill(TYPED)
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Add", exact=True).click()
    sign_in(page, f"{organisation.org}/ada")
    expect(text).to_have_value(TYPED)

    page.context.clear_cookies(name="sessionid")
    page.goto(invitation)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    press(page, "Save and sign in")
    expect(page.locator("[data-person]")).to_be_visible()
    page.goto(PROJECT)
    expect(text).to_have_value("")
    assert TYPED not in page.evaluate("sessionStorage.drafts")


def test_long_names_leave_every_column_of_audit_and_access_in_view(page, ada):
    for number, name in enumerate(("Quarterly reconciliation " * 7, "W" * 200)):
        slug = f"{number}{'x' * 63}"
        ada.post("/projects", slug=slug, name=name.strip())
        ada.post("/agents", slug=slug, name=name.strip())
        ada.post("/grants", principal=f"agent:{slug}", role="reader", scope=f"project:{slug}")
    for path in ("/audit", "/access"):
        page.goto(path)
        assert page.locator(".table").evaluate("one => one.scrollWidth - one.clientWidth") == 0


def test_a_restriction_is_lifted_in_place_only_after_agreeing(page, ada):
    memory = ada.remember("We will buy Zorblat.", restricted=True)
    page.goto(PROJECT)
    entry = page.locator(f"#memory-{memory['id']}")
    entry.hover()
    page.once("dialog", lambda asked: asked.dismiss())
    press(entry, "Lift the restriction")
    press(entry, "Pin")
    expect(page.locator("#toasts")).to_contain_text("Pinned. It is restricted")
    page.once("dialog", lambda asked: asked.accept())
    entry.hover()
    press(entry, "Lift the restriction")
    expect(page.locator("#toasts")).to_contain_text("No longer restricted.")
