"""The one fictional cast that the tests share.

In Acme:
    ada       admin of the organisation and of project:billing
    bob       writer on billing
    cleo      contributor on billing
    dan       reader on billing
    eve       in no part of billing; admin of project:search
    triage    Ada's agent, acting for nobody; writer on billing
    helper    Bob's agent, acting for him; writer on billing
In Rival:
    zed       its admin, with a project that is also called billing
"""

import json
from functools import cached_property

from django.db import connection
from django.test import Client
from django.test.client import ClientHandler

from agents import identities, tokens
from agents.authentication import actor_of, find_token
from memory.background import BACKGROUND_TASKS
from permissions import grants, people, projects
from permissions.actor import Actor
from permissions.roles import Role

BILLING = "project:billing"
SEARCH = "project:search"
# One for all callers, since making one lists every static file.
HANDLER = ClientHandler(enforce_csrf_checks=False)


class Caller:
    """Calls the API in this process. Each call asserts its status and returns the JSON."""

    def __init__(self, token):
        self.token = token
        self.client = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})
        self.client.handler = HANDLER

    @property
    def actor(self):
        """With its rights as they are now, for calling a verb directly."""
        return actor_of(find_token(f"Bearer {self.token}"))

    def send(self, method, path, body=None, *, headers=None):
        """The response itself, with nothing asserted."""
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(
            method, f"/api/v1{path}", data, "application/json", headers=headers
        )
        as_if_committed()
        return response

    def call(self, method, path, body=None, *, status=None, headers=None):
        response = self.send(method, path, body, headers=headers)
        expected = response.status_code == status if status else response.status_code < 300
        assert expected, f"{method} {path}: {response.status_code} {response.content[:500]}"
        return json.loads(response.content) if response.content else None

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def patch(self, path, body, **options):
        return self.call("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def remember(self, text, scope=BILLING, *, status=None, **fields):
        return self.post("/memories", {"scope": scope, "text": text, **fields}, status=status)

    def read(self, memory, **options):
        return self.get(f"/memories/{memory['id']}", **options)

    def texts(self, query=""):
        """What `GET /memories` lists, in alphabetical order."""
        return sorted(row["text"] for row in self.get(f"/memories?limit=200&{query}")["results"])

    def say(self, key, *contents, scope=BILLING, status=None, **fields):
        """Post user messages, or whole messages given as dicts."""
        messages = [
            content if isinstance(content, dict) else {"role": "user", "content": content}
            for content in contents
        ]
        body = {"scope": scope, "messages": messages, **fields}
        return self.post(f"/conversations/{key}/messages", body, status=status)

    def grant(self, principal, role, *, status=None, **target):
        body = {"principal": principal, "role": role, **(target or {"scope": BILLING})}
        return self.post("/grants", body, status=status)

    def with_token(self, **settings):
        return Caller(self.post("/tokens", settings)["token"])


def as_if_committed():
    """Inside a test's transaction, run what waits for a commit, such as numbering the events."""
    if connection.in_atomic_block and not connection.needs_rollback:
        connection.check_constraints()


def settle():
    """Do all the background work that is waiting, in this process."""
    for _ in range(5000):
        # A slice is of one scope, so a later task waits until the earlier ones have none left.
        if not any(task.run() for task in BACKGROUND_TASKS.values()):
            as_if_committed()
            return
    raise AssertionError("The background work does not come to an end.")


class Cast:
    """Ada and billing are made at once. The others are made when a test first names them."""

    def __init__(self):
        self.founder = people.create_organisation(
            slug="acme", username="ada", email="ada@acme.test"
        )
        self.organisation = self.founder.organisation
        self.billing = projects.create(actor=Actor.of(self.founder), slug="billing")
        self.ada = _personal(self.founder)

    def person(self, username, role=None):
        admin = Actor.of(self.founder)
        person = people.add(actor=admin, username=username, email=f"{username}@acme.test")
        if role:
            grants.grant(actor=admin, principal=person.label, role=role, scope=BILLING)
        return _personal(person)

    def agent(self, slug, owner, role=None, **token):
        agent = identities.create(actor=owner.actor, slug=slug)
        if role:
            grants.grant(actor=self.ada.actor, principal=agent.label, role=role, scope=BILLING)
        return Caller(tokens.issue(actor=owner.actor, agent=slug, **token).secret)

    @cached_property
    def bob(self):
        return self.person("bob", Role.WRITER)

    @cached_property
    def cleo(self):
        return self.person("cleo", Role.CONTRIBUTOR)

    @cached_property
    def dan(self):
        return self.person("dan", Role.READER)

    @cached_property
    def eve(self):
        eve = self.person("eve")
        projects.create(actor=eve.actor, slug="search")
        return eve

    @cached_property
    def triage(self):
        return self.agent("triage", self.ada, Role.WRITER)

    @cached_property
    def helper(self):
        return self.agent("helper", self.bob, Role.WRITER, for_me=True)

    @cached_property
    def zed(self):
        zed = people.create_organisation(slug="rival", username="zed", email="zed@rival.test")
        projects.create(actor=Actor.of(zed), slug="billing")
        return _personal(zed)


def _personal(person):
    return Caller(tokens.issue(actor=Actor.of(person)).secret)
