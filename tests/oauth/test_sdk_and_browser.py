"""The official MCP client signs in to a real server, and a person consents in a real Chromium."""

import asyncio
import time

import httpx
import httpx2
import pytest
from axe_playwright_python.sync_playwright import Axe
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from playwright.sync_api import expect

from tests.dashboard.browser import chromium, window
from tests.oauth.remote import parameters_of
from tests.web_host import web_host

pytestmark = pytest.mark.slow
PASSWORD = "correct horse battery"
DECISION = "We deploy on Tuesday"


class Storage:
    tokens = client_info = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client_info

    async def set_client_info(self, client_info):
        self.client_info = client_info


def consent_in_browser(organisation, address, callback, screenshots):
    """Sign in with a password on the way. Returns the address that the browser ends at."""
    with chromium() as browser:
        with window(browser, organisation.url) as page:
            page.goto(organisation.login_url)
            page.goto("/account")
            page.get_by_label("New password").fill(PASSWORD)
            page.get_by_label("Type it again").fill(PASSWORD)
            with page.expect_navigation():
                page.locator("[value=set_password]").click()
        with window(browser, organisation.url) as page:
            page.goto(address)
            page.get_by_label("Username or email").fill(f"{organisation.org}/ada")
            page.get_by_label("Password").fill(PASSWORD)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_role("heading")).to_have_text("Let “Desk <Chat>” act for you?")
            page.get_by_label("Billing").check()
            page.get_by_label("Writer").check()
            assert Axe().run(page).response["violations"] == []
            for width in (1280, 360):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                page.screenshot(path=screenshots / f"consent-{width}.png", full_page=True)
            page.get_by_role("button", name="Allow").click()
            page.wait_for_url(lambda url: url.startswith(callback))
            return page.url


def test_the_official_client_signs_in_works_refreshes_and_is_revoked(organisation, tmp_path):
    api, mcp, storage, returns = organisation.http, f"{organisation.url}/mcp", Storage(), []
    for slug in ("billing", "payroll"):
        api.post("/api/v1/projects", json={"slug": slug, "name": slug.title()}).raise_for_status()

    async def session(callback):
        async def open_browser(address):
            arguments = (organisation, address, callback, tmp_path)
            returns.append(await asyncio.to_thread(consent_in_browser, *arguments))

        async def take_code():
            return AuthorizationCodeResult(**parameters_of(returns[-1]))

        metadata = OAuthClientMetadata(client_name="Desk <Chat>", redirect_uris=[callback])
        oauth = OAuthClientProvider(mcp, metadata, storage, open_browser, take_code)
        async with (
            httpx2.AsyncClient(auth=oauth, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(mcp, http_client=http), mode="legacy") as client,
        ):
            assert not (await client.call_tool("remember", {"text": DECISION})).is_error
            elsewhere = {"text": DECISION, "scope": "project:payroll"}
            assert (await client.call_tool("remember", elsewhere)).is_error
            first = storage.tokens
            oauth.context.token_expiry_time = time.time() - 1
            found = await client.call_tool("recall", {"query": "when do we deploy"})
            assert DECISION in found.content[0].text
            assert storage.tokens.refresh_token != first.refresh_token

    with web_host() as host:
        host.pages["/callback"] = (200, {"Content-Type": "text/plain"}, b"Connected.")
        asyncio.run(session(f"{host.url}/callback"))

    assert len(returns) == 1
    [memory] = api.get("/api/v1/memories").json()["results"]
    assert (memory["author"], memory["scope"]) == ("agent:ada-desk-chat", "project:billing")
    api.delete("/api/v1/agents/ada-desk-chat").raise_for_status()
    bearer = {"Authorization": f"Bearer {storage.tokens.access_token}"}
    refused = httpx.post(mcp, headers=bearer, json={}, timeout=120, trust_env=False)
    assert refused.status_code == 401
    assert 'error="invalid_token", resource_metadata=' in refused.headers["WWW-Authenticate"]
