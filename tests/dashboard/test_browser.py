"""In a real Chromium, against a real `teamlore serve`."""

import json
import re
import shlex

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.browser import chromium, window
from tests.dashboard.identity_provider import CLIENT_ID, CLIENT_SECRET, identity_provider
from tests.server import Server

pytestmark = pytest.mark.slow
BILLING = "project:billing"
PROJECT = f"/scopes/{BILLING}"
PASSWORD = "correct horse battery"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


class Api:
    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.url = url
        self.http = httpx.Client(
            base_url=f"{url}/api/v1", headers=headers, timeout=120, trust_env=False
        )

    def call(self, method, path, **body):
        return self.http.request(method, path, json=body or None).raise_for_status().json()

    def post(self, path, **body):
        return self.call("POST", path, **body)

    def remember(self, text, **fields):
        return self.post("/memories", scope=BILLING, text=text, **fields)

    def read(self, memory):
        return self.call("GET", f"/memories/{memory['id']}")

    def agent(self, slug, role):
        self.post("/agents", slug=slug)
        self.post("/grants", principal=f"agent:{slug}", role=role, scope=BILLING)
        return Api(self.url, self.post("/tokens", agent=slug)["token"])


@pytest.fixture
def ada(organisation):
    api = Api(organisation.url, organisation.token)
    api.post("/projects", slug="billing", name="Billing")
    return api


@pytest.fixture
def page(browser, organisation, ada):
    with window(browser, organisation.url) as page:
        page.goto(organisation.login_url)
        yield page


def press(where, name):
    where.get_by_role("button", name=name).first.click()


def follow_live(page, path):
    page.goto(path)
    expect(page.locator("#connection")).to_have_text("Live")


@pytest.fixture
def empty_install():
    with identity_provider() as provider:
        provider.claims = {"sub": "ada-1"}
        environment = {
            "TEAMLORE_OIDC_ISSUER": provider.url,
            "TEAMLORE_OIDC_CLIENT_ID": CLIENT_ID,
            "TEAMLORE_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "TEAMLORE_OIDC_NAME": "Acme ID",
        }
        with Server(environment=environment) as server:
            yield server


def test_first_run_leads_to_a_first_memory_and_then_single_sign_on(browser, empty_install):
    server = empty_install
    with window(browser, server.url) as page:
        page.goto(re.search(r"\S+/link/\S+", server.output)[0])
        page.get_by_label("Organisation").fill("Acme Ltd")
        page.get_by_label("Your username").fill("ada")
        page.get_by_label("Your email").fill("ada@acme.test")
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("Type it again").fill(PASSWORD)
        press(page, "Create the organisation")
        page.get_by_label("Project name").fill("Billing")
        press(page, "Create the project")
        press(page, "Create the agent")
        expect(page.locator("#connection")).to_have_text("Live")
        expect(page.locator("#live")).to_contain_text("Waiting")

        # The agent is Cursor's snippet, used as it stands.
        snippet = page.locator("details", has_text="~/.cursor/mcp.json").locator("pre").first
        settings = json.loads(snippet.text_content())["mcpServers"]["teamlore"]
        call = {"name": "remember", "arguments": {"text": "We never deploy on Fridays."}}
        httpx.post(
            settings["url"],
            headers=settings["headers"] | {"Accept": "application/json, text/event-stream"},
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
            timeout=120,
            trust_env=False,
        ).raise_for_status()
        expect(page.locator("#live")).to_contain_text("We never deploy on Fridays.")
        command = shlex.split(page.locator("pre").first.text_content())
        assert command[-3:] == [
            settings["url"],
            "--header",
            f"Authorization: {settings['headers']['Authorization']}",
        ]

        page.reload()
        expect(page.get_by_text("The token was shown once")).to_be_visible()
        assert server.sql("SELECT count(*) FROM agents_token") == [(1,)]

        page.goto("/account")
        press(page, "Connect")
        expect(page.get_by_text("You can now sign in with Acme ID.")).to_be_visible()
        press(page, "Sign out")
        press(page, "Continue with Acme ID")
        expect(page.get_by_role("heading", name="Acme Ltd")).to_be_visible()


def test_edit_and_pin_in_place(page, ada):
    memory = ada.remember("Invoices go out on the first.", tags=["money"])
    follow_live(page, PROJECT)
    entry = page.locator(f"#memory-{memory['id']}")
    entry.hover()
    entry.get_by_role("link", name="Edit").click()
    entry.get_by_label("Text").fill("Invoices go out on the **second**.")
    press(entry, "Save")
    expect(entry.locator("strong")).to_have_text("second")
    expect(entry).to_be_focused()
    page.keyboard.press("p")
    expect(entry.get_by_text("Pinned")).to_be_visible()
    stored = ada.read(memory)
    assert (stored["text"], stored["pinned"]) == ("Invoices go out on the **second**.", True)
    assert stored["tags"] == ["money"]

    page.keyboard.press("x")
    press(page.locator("#bulk"), "Archive")
    expect(page.get_by_text("Archived 1 memory.")).to_be_visible()
    page.goto(PROJECT)
    page.get_by_role("link", name="Archived").click()
    press(entry, "Restore")
    expect(page.get_by_text("Restored.")).to_be_visible()
    assert ada.read(memory)["status"] == "active"


def test_a_clashing_edit_keeps_the_text_and_shows_the_difference(page, ada):
    memory = ada.remember("Refunds take five days.")
    follow_live(page, PROJECT)
    page.keyboard.press("j")
    page.keyboard.press("e")
    editor = page.get_by_label("Text")
    editor.fill("Refunds take three days.")
    ada.call("PATCH", f"/memories/{memory['id']}", version=1, text="Refunds take nine days.")
    # Long enough for the event to arrive, which must not take the editor away.
    page.wait_for_timeout(2_000)
    editor.press("Control+Enter")
    expect(page.get_by_role("alert").locator("ins")).to_have_text(["nine", "three"])
    expect(editor).to_have_value("Refunds take three days.")
    assert ada.read(memory)["text"] == "Refunds take nine days."
    press(page, "Save")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert ada.read(memory)["text"] == "Refunds take three days."


def test_an_agents_write_appears_live_and_after_a_lost_connection(page, ada):
    triage = ada.agent("triage", "writer")
    follow_live(page, PROJECT)
    triage.remember("The ledger closes at midnight.")
    expect(page.locator(".entry")).to_contain_text("The ledger closes at midnight.")

    follow_live(page, "/activity")
    page.context.set_offline(True)
    expect(page.locator("#connection")).to_contain_text("Disconnected")
    triage.remember("Payroll runs on the 25th.")
    expect(page.locator("#live")).not_to_contain_text("Payroll")
    page.context.set_offline(False)
    expect(page.locator("#connection")).to_have_text("Live")
    expect(page.locator("#live")).to_contain_text("Payroll runs on the 25th.")


def test_the_inbox_is_cleared_by_keyboard(page, ada):
    scout, triage = ada.agent("scout", "contributor"), ada.agent("triage", "writer")
    good, bad = scout.remember("Exports are in CSV."), scout.remember("The moon is cheese.")
    old = ada.remember("We launch in May.", key="launch")
    new = triage.remember("We launch in June.", key="launch")
    page.goto("/review")
    for key, next_up in (
        ("j", "Exports"),
        ("d", "moon"),
        ("k", "in May"),
        ("a", "Exports"),
        ("2", "in May"),
    ):
        expect(page.locator(".review-item:focus")).to_contain_text(next_up)
        page.wait_for_load_state()
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    statuses = [ada.read(memory)["status"] for memory in (good, bad, old, new)]
    assert statuses == ["active", "archived", "superseded", "active"]


def test_a_grant_opens_a_project_and_its_revocation_clears_the_screen(browser, page, ada):
    ada.remember("Invoices go out on the first.")
    page.goto("/people")
    page.get_by_text("Invite a person").click()
    page.get_by_label("Username").fill("fay")
    page.get_by_label("Email").fill("fay@acme.test")
    press(page, "Make an invitation link")
    with window(browser, ada.url) as fay:
        fay.goto(page.locator(".copyable pre").text_content())
        fay.get_by_label("New password").fill(PASSWORD)
        fay.get_by_label("Type it again").fill(PASSWORD)
        press(fay, "Save and sign in")
        expect(fay.get_by_text("You are in no project yet")).to_be_visible()
        assert fay.goto(PROJECT).status == 404

        page.goto(f"{PROJECT}/members")
        page.get_by_text("Give a role").click()
        page.get_by_label("Person, agent or team").select_option("person:fay")
        press(page, "Give the role")
        expect(page.get_by_text("fay now has the reader role.")).to_be_visible()
        follow_live(fay, PROJECT)
        expect(fay.get_by_text("Invoices go out on the first.")).to_be_visible()

        press(page, "Revoke person:fay")
        expect(fay.get_by_role("heading", name="Not found")).to_be_visible()
        assert "Invoices" not in fay.content()


def test_a_trace_shows_its_lanes_and_a_miss_becomes_a_case(page, ada, organisation):
    triage = ada.agent("triage", "writer")
    ada.remember("Never refund to another card.", kind="constraint")
    ada.remember("Roll a refund back with the undo script.", kind="skill")
    ada.remember("The office dog is called Biscuit.")
    organisation.settle()
    triage.post("/context", scope=BILLING, task="Roll back a refund", budget=600)
    page.goto("/traces")
    page.get_by_role("link", name="Roll back a refund").click()
    expect(page.get_by_text(re.compile(r"\d+ of 600 tokens"))).to_be_visible()
    rules = page.locator("section", has=page.get_by_role("heading", name="Rules"))
    expect(rules).to_contain_text("Never refund to another card.")
    left_out = page.locator("details", has_text="A skill that nobody has verified")
    expect(left_out).to_contain_text("undo script")

    page.get_by_label("Look for another").fill("undo script")
    press(page, "Find")
    page.locator("#candidates").get_by_label("undo script").check()
    page.get_by_label("Look for another").fill("office dog")
    press(page, "Find")
    expect(page.locator("#candidates").get_by_label("Biscuit")).to_be_visible()
    expect(page.locator("#candidates").get_by_label("undo script")).to_be_checked()
    press(page, "Save as a case")
    press(page, "Run them again")
    expect(page.locator("main")).to_contain_text("A context of 600 tokens holds 0%")
    expect(page.locator("main")).to_contain_text("Missing Roll a refund back")


def test_updates_go_on_while_an_archived_entry_has_the_focus(page, ada):
    memory = ada.remember("The ledger closes at midnight.", pinned=True)
    follow_live(page, PROJECT)
    entry = page.locator(f"#memory-{memory['id']}")
    badge = entry.get_by_text("Pinned")
    badge.focus()
    assert "never fades" in badge.evaluate("badge => getComputedStyle(badge, '::after').content")
    press(entry, "Archive")
    expect(entry).to_contain_text("Restore")
    for kind in ("decision", "fact"):
        ada.remember(f"A new {kind}.", kind=kind)
        expect(page.locator("#live")).to_contain_text(f"A new {kind}.")
        expect(entry).to_be_focused()
    press(entry, "Restore")
    expect(page.get_by_text("Restored.")).to_be_visible()
    assert ada.read(memory)["status"] == "active"


def test_every_match_is_selected_across_pages_archived_and_restored(page, ada):
    texts = [f"Debug line {number}" for number in range(55)] + ["Invoices go out on the first."]
    ada.http.post("/memories", json=[{"scope": BILLING, "text": text} for text in texts])
    page.goto(f"/tidy?scope={BILLING}&q=debug")
    everything = page.get_by_label("Select all 55 that match")
    everything.check()
    page.get_by_label("Select: Debug").first.uncheck()
    expect(everything).not_to_be_checked()
    everything.check()
    press(page, "Archive")
    expect(page.get_by_role("heading", name="Archived 55 memories")).to_be_visible()
    assert [row["text"] for row in ada.call("GET", "/memories")["results"]] == texts[-1:]
    press(page, "Undo")
    expect(page.get_by_role("heading", name="Restored 55 memories")).to_be_visible()


def test_hostile_text_runs_nothing_and_loads_nothing(page, ada):
    """`window` fails the test on any request that leaves this machine."""
    text = (
        "<script>document.title='ran'</script> <img src=x onerror=\"document.title='ran'\"> "
        "![pixel](https://tracker.example/pixel.png) [press](javascript:document.title='ran')"
    )
    memory = ada.remember(text, reason=text, body=text, entities=[text, "Ledger"])
    for path in (PROJECT, f"/memories/{memory['id']}", f"{PROJECT}/entities", "/activity"):
        page.goto(path)
        expect(page.locator("main")).to_contain_text("<script>")
        assert page.locator("main :is(img, script, a[href^=javascript])").count() == 0
        assert page.title() != "ran"


def test_the_main_pages_are_accessible_and_fit_a_phone(page, ada):
    triage, scout = ada.agent("triage", "writer"), ada.agent("scout", "contributor")
    relation = {"subject": "Ledger", "predicate": "runs on", "object": "Postgres"}
    memory = ada.remember("We launch in May.", key="launch", pinned=True, relation=relation)
    ada.call("PATCH", f"/memories/{memory['id']}", version=1, text="We launch in late May.")
    ada.remember("No MongoDB. " + "x" * 300, kind="rejection", reason="We need joins.")
    triage.remember("We launch in June.", key="launch")
    scout.remember("Exports are in CSV.")
    trace = triage.post("/context", scope=BILLING, task="Plan the launch")["trace"]
    tabs = ("/overview", "/digest", "/impact")
    tabs += ("", "/timeline", "/entities", "/health", "/members", "/settings")
    paths = [
        *("/", "/start", "/search?q=launch", "/review", "/activity", "/playground", "/account"),
        "/tidy",
        *(PROJECT + tab for tab in tabs),
        *(f"/memories/{memory['id']}?edit", f"/traces/{trace}", "/people", "/access"),
        *("/agents/triage", "/links", "/erasure", "/audit", "/jobs"),
    ]
    axe, findings = Axe(), []

    def inspect(path):
        page.goto(path)
        for scheme, width in (("light", 1280), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            if page.evaluate("document.documentElement.scrollWidth") > width:
                findings.append((path, scheme, "wider than the window"))
            findings.extend(
                (path, scheme, violation["id"], violation["nodes"][0]["html"])
                for violation in axe.run(page).response["violations"]
                if violation["impact"] in ("serious", "critical")
            )

    for path in paths:
        inspect(path)
    press(page, "Menu")
    press(page, "Sign out")
    page.wait_for_url("**/accounts/login/")
    inspect("/accounts/login/")
    assert findings == []
