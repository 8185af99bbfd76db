"""With a real server: the SDK, slow endpoints, a killed worker, a lost Valkey and the pages."""

import json
import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from standardwebhooks import Webhook

from teamlore_client import Teamlore
from tests.cast import BILLING
from tests.dashboard.browser import chromium, window
from tests.server import Server, eventually
from tests.stack import STAND_INS
from tests.web_host import web_host

pytestmark = pytest.mark.slow
# More than the worker has threads for its other work.
SLOW_ENDPOINTS = 12


@pytest.fixture(scope="module")
def victim():
    with Server(environment=STAND_INS | {"TEAMLORE_LOG_LEVEL": "debug"}) as server:
        yield server


def test_slow_endpoints_and_crashes_lose_nothing_and_hold_nothing_up(victim):
    team, released = victim.organisation(), threading.Event()
    team.project("billing")

    def hang(reply):
        released.wait(120)
        reply.write(b"HTTP/1.1 204 No Content\r\n\r\n")

    def received(path):
        return [request for request in host.requests if request.path == path]

    with web_host() as host, Teamlore(team.url, team.token) as lore:
        slow = [f"/slow-secret/{number}" for number in range(SLOW_ENDPOINTS)]
        host.pages.update(dict.fromkeys(slow, hang), **{"/quick": (204, {}, b"")})
        hooks = {
            path: lore.create_webhook(host.url + path, scope=BILLING, events=["memory.created"])
            for path in [*slow, "/quick"]
        }
        written = [lore.remember("The ledger closes on the fifth", scope=BILLING)["id"]]
        eventually(lambda: all(map(received, hooks)))
        # All of them are being waited for at once: none had to time out to make room.
        assert victim.sql("SELECT * FROM webhooks_delivery WHERE error != ''") == []
        written.append(lore.remember("Invoices are in euros", scope=BILLING)["id"])
        eventually(lambda: len(received("/quick")) == 2)
        team.settle()
        assert {row["state"] for row in lore.deliveries(hooks[slow[0]]["id"])} == {"pending"}

        for name in ("worker", "valkey"):
            victim.child(name).kill()
        released.set()
        written.append(lore.remember("Refunds take a week", scope=BILLING)["id"])
        # Spare the test the wait for the dead worker's leases.
        victim.sql("UPDATE webhooks_webhook SET leased_until = now()")
        eventually(
            lambda: all(written[-1].encode() in received(path)[-1].body for path in hooks),
            seconds=180,
        )
        for path, hook in hooks.items():
            verify = Webhook(hook["secret"]).verify
            once = {
                request.headers["webhook-id"]: verify(request.body, dict(request.headers))
                for request in received(path)
            }
            assert [body["data"]["object"] for body in once.values()] == written
        assert len(received(slow[0])) > len(written)

        quick = hooks["/quick"]["id"]
        assert lore.pause_webhook(quick)["state"] == "paused"
        ping = lore.ping_webhook(quick)
        eventually(lambda: next(lore.deliveries(quick))["state"] == "delivered")
        assert lore.redeliver(quick, ping["id"])["id"] == ping["id"]
        assert lore.rotate_webhook(quick)["secret"] != hooks["/quick"]["secret"]
        assert lore.resume_webhook(quick)["state"] == "active"
        for hook in list(lore.each("webhooks")):
            lore.remove("webhooks", hook["id"])
    assert "slow-secret" not in victim.logs


def test_an_admin_adds_tests_and_mends_a_webhook_in_the_browser(victim):
    team = victim.organisation()
    team.project("billing")

    def press(name):
        page.get_by_role("button", name=name).first.click()

    def check_layout(name):
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert Axe().run(page).violations_count == 0, Axe().run(page).generate_report()

    with web_host() as host, chromium() as browser, window(browser, team.url) as page:
        host.pages["/hook"] = (204, {}, b"")
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(team.login_url)
        page.get_by_role("link", name="Webhooks").click()
        page.get_by_text("Add a webhook").click()
        page.get_by_label("To this URL").fill("hooks")
        press("Add the webhook")
        expect(page.get_by_role("alert")).to_contain_text("must start with https://")
        check_layout("form")
        page.get_by_label("To this URL").fill(f"{host.url}/hook")
        press("Add the webhook")
        secret = page.locator("[data-once] pre").inner_text()
        check_layout("list")
        page.get_by_role("link", name=host.url).click()
        press("Send a test")
        expect(page.get_by_text("Answered 204")).to_be_visible()
        [request] = host.requests
        assert Webhook(secret).verify(request.body, dict(request.headers))["type"] == "webhook.ping"

        host.pages["/hook"] = (410, {}, b"")
        team.post("/memories", {"scope": BILLING, "text": "Invoices are in euros"})
        eventually(lambda: "gone" in team.http.get("/api/v1/webhooks").text)
        page.reload()
        expect(page.get_by_text("410 Gone")).to_be_visible()
        assert secret not in page.content()
        check_layout("paused")
        host.pages["/hook"] = (204, {}, b"")
        press("Resume")
        expect(page.get_by_text("2 attempts")).to_be_visible()
        assert json.loads(host.requests[-1].body)["type"] == "memory.created"
