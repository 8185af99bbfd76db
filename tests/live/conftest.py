import json
from contextlib import ExitStack

import httpx
import pytest
from websockets.sync.client import connect


class Member:
    """Calls the real server with one token."""

    def __init__(self, url, token, cleanup):
        self.url, self.token, self.cleanup = url, token, cleanup
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = cleanup.enter_context(
            httpx.Client(base_url=f"{url}/api/v1", headers=self.headers, timeout=120)
        )

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def remember(self, text, scope="project:billing", **fields):
        return self.post("/memories", scope=scope, text=text, **fields)

    def agent(self, slug, role):
        self.post("/agents", slug=slug)
        grant = self.post("/grants", principal=f"agent:{slug}", role=role, scope="project:billing")
        issued = self.post("/tokens", agent=slug)
        agent = Member(self.url, issued["token"], self.cleanup)
        agent.grant_id, agent.token_id = grant["id"], issued["id"]
        return agent

    def socket(self, query="", headers=None):
        address = f"{self.url.replace('http', 'ws', 1)}/api/v1/events{query}"
        headers = self.headers if headers is None else headers
        return self.cleanup.enter_context(
            connect(
                address, additional_headers=headers, proxy=None, max_queue=None, open_timeout=60
            )
        )

    @staticmethod
    def next_event(socket):
        return json.loads(socket.recv(timeout=60))


@pytest.fixture
def new_admin(server):
    """Makes an organisation with a project:billing, and gives its admin."""
    with ExitStack() as cleanup:

        def make():
            admin = Member(server.url, server.organisation().token, cleanup)
            admin.post("/projects", slug="billing")
            return admin

        yield make


@pytest.fixture
def admin(new_admin):
    return new_admin()
