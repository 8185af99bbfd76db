"""What a project is: its README's first paragraph, and the facts that introduce it."""

import re
from uuid import UUID

from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Left, Length

from memory import access
from memory.ask.lines import clipped
from memory.briefings.entries import Entry
from memory.kinds import Kind
from memory.models import Memory
from memory.models.memories import IMPORTANT
from permissions.actor import Actor
from permissions.models import Scope

MOST_FACTS = 5
# In a project with no more facts than this, any of them says something of what it is.
FEW_FACTS = 12
README_READ = 6_000
LONGEST_OPENING = 500
FEWEST_WORDS = 6

# These are for Postgres.
_README = r"(^|/)readme(\.\w+)?$"
_OF_A_FOLDER = r"/(docs?|adrs?|decisions|tests?|examples?|packages|src)/(.*/)?readme"
_INTRODUCES = (
    r"^((project|repository|product) )?(overview|about|purpose|summary|description)[^:]{0,20}:"
    r"|\m(this|the|our) (project|repo|repository|product|company) (is an?|builds|makes|sells)\M"
    r"|^we (are an?|build|make|sell)\M"
)
_DEFINES = r"^(the )?[\w.-]+( [\w.-]+){0,2} is (an?|our|the)\M[^0-9]*$"

_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*+\n?)++", re.MULTILINE)
_HEADING = re.compile(r"^#.*\n?|^.+\n[=-]{3,}[ \t]*$\n?", re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_PROSE = re.compile(r"\**\[?[^\W\d_]")


def introducing_facts(current: QuerySet[Memory], scope: Scope) -> tuple[list[UUID], int]:
    """The best of them, and how many facts there are in all."""
    facts = current.filter(scope=scope, kind=Kind.FACT)
    total = facts.count()
    name = r"\W?".join(re.findall(r"\w+", scope.name or scope.slug)) or "this"
    rank = Case(
        When(pinned=True, then=4),
        When(Q(start__iregex=_INTRODUCES) | Q(start__iregex=rf"^(the )?{name} is\M"), then=3),
        When(importance__gte=IMPORTANT, then=2),
        When(Q(start__iregex=_DEFINES) | Q(use_count__gt=0), then=1),
        default=0,
    )
    # A decision record is a fact only once it no longer holds.
    ranked = facts.exclude(tags__contains=["adr"]).alias(start=Left("text", 300)).alias(rank=rank)
    ranked = ranked if total <= FEW_FACTS else ranked.filter(rank__gt=0)
    best = ranked.order_by("-rank", "-importance", "-use_count", "occurred_at", "content_hash")
    return list(best.values_list("id", flat=True)[:MOST_FACTS]), total


def readme_opening(actor: Actor, scope: Scope) -> Entry | None:
    named = Q(key__iregex=_README) | Q(title__iregex=_README, key="")
    readmes = access.documents(actor).filter(named, scope=scope, subject="")
    readmes = readmes.exclude(key__iregex=_OF_A_FOLDER)
    readme = (
        readmes.annotate(opening=Left("text", README_READ))
        .defer("text")
        .select_related("author", "acting_for")
        .order_by(Length("key"), "created_at")
        .first()
    )
    if readme is None:
        return None
    for paragraph in _PARAGRAPH.finditer(readme.opening):
        prose = _HEADING.sub("", paragraph[0]).strip().removeprefix("> ")
        words = _LINK.sub(r"\1", prose).replace("**", "")
        if _PROSE.match(prose) and len(words.split()) >= FEWEST_WORDS:
            return Entry(
                id=readme.id,
                url=f"{readme.url}?start={paragraph.start()}&end={paragraph.end()}",
                kind="document",
                text=clipped(words, LONGEST_OPENING),
                scope=scope.label,
                author=readme.author_label,
                acting_for=readme.acting_for_label,
                at=readme.created_at,
            )
    return None
