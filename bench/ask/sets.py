"""Reads a set of memories and questions, and writes it into a project of its own."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.db import connection
from django.utils.text import slugify

from agents import tokens
from memory.search import index
from memory.write.drafts import Draft
from memory.write.remember import remember, remember_many
from permissions import grants, people, projects
from permissions.actor import Actor
from permissions.roles import Role
from tests.cast import Caller

# The day on which the sets' questions are asked.
NOW = datetime(2026, 12, 31, 12, tzinfo=UTC)
SCOPE = "project:main"


def rows(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line]


def load(folder: Path, slug: str) -> tuple[Caller, dict[str, str]]:
    """A reader of the project, and each memory's ref by its id."""
    admin = Actor.of(people.create_organisation(slug=slug, username="admin", email="a@b.example"))
    projects.create(actor=admin, slug="main")

    def member(name: str, role: Role) -> Actor:
        person = people.add(actor=admin.fresh(), username=name, email=f"{name}@{slug}.example")
        grants.grant(actor=admin.fresh(), principal=person.label, role=role, scope=SCOPE)
        return Actor.of(person)

    memories = rows(folder / "memories.jsonl")
    ids: dict[str, str] = {}

    def draft(row: dict) -> Draft:
        return Draft(
            scope=SCOPE,
            kind=row["kind"],
            text=row["text"],
            reason=row.get("reason") or "",
            alternatives=row.get("alternatives") or (),
            entities=row.get("entities") or (),
            occurred_at=NOW - timedelta(days=row["days_ago"], hours=3),
            supersedes=[ids[row["supersedes"]]] if row.get("supersedes") else (),
        )

    names = dict.fromkeys(row["author"] for row in memories)
    authors = {name: member(slugify(name), Role.WRITER) for name in names}
    for name, author in authors.items():
        own = [row for row in memories if row["author"] == name and not row.get("supersedes")]
        for batch in (own[start : start + 500] for start in range(0, len(own), 500)):
            results = remember_many(actor=author, drafts=list(map(draft, batch)))
            for row, result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    raise result
                ids[row["ref"]] = str(result.memory.id)
    for row in memories:
        if row.get("supersedes"):
            ids[row["ref"]] = str(
                remember(actor=authors[row["author"]], draft=draft(row)).memory.id
            )
    while index.embed_pending(256):
        pass
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    reader = Caller(tokens.issue(actor=member("reader", Role.READER)).secret)
    return reader, {key: ref for ref, key in ids.items()}
