from urllib.parse import quote

from tests.cast import BILLING, Caller


class Running(Caller):
    """One conversation of an agent."""

    def __init__(self, caller, name="run"):
        super().__init__(caller.token)
        self.name = name

    def send(self, method, path, body=None, *, headers=None):
        named = {"Teamlore-Session": quote(self.name)} if self.name else {}
        return super().send(method, path, body, headers=named | (headers or {}))

    def start(self, **fields):
        self.context(**fields)
        return self

    def context(self, **fields):
        return self.post("/context", {"scope": BILLING, **fields})

    def notices(self, headers=None, **fields):
        return self.post("/notices", fields, headers=headers)["notices"]

    def changes(self, **fields):
        return [notice["change"] for notice in self.notices(**fields)]


def decide(person, text="We store invoices in Postgres", **fields):
    return person.remember(text, **{"kind": "decision", **fields})


def replace(person, old, text="We store invoices in MySQL", **fields):
    return decide(person, text, supersedes=[old["id"]], **fields)


def edit(person, memory, **fields):
    version = person.read(memory)["version"]
    return person.patch(f"/memories/{memory['id']}", {"version": version, **fields})


def act(person, memory, verb):
    if verb == "archive":
        return person.delete(f"/memories/{memory['id']}")
    return person.post(f"/memories/{memory['id']}/{verb}")
