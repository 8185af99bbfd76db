"""An organisation of its own for each part, called through the API in this process."""

from agents import tokens
from memory.search import index
from permissions import people
from permissions.actor import Actor
from tests.cast import Caller


class Team(Caller):
    def __init__(self, slug: str) -> None:
        ada = people.create_organisation(slug=slug, username="ada", email=f"ada@{slug}.example")
        super().__init__(tokens.issue(actor=Actor.of(ada)).secret)

    def project(self, slug: str) -> str:
        self.post("/projects", {"slug": slug})
        return f"project:{slug}"

    def embed(self) -> None:
        while index.embed_pending(256):
            pass

    def context(self, scope: str, task: str, **options: object) -> dict:
        reply = self.post("/context", {"scope": scope, "task": task, **options})
        if reply["mode"] != "hybrid":
            raise RuntimeError(f"Search fell back to {reply['mode']}. Are the models downloaded?")
        return reply
