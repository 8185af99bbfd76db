"""A scope's overview: what it is, and its rules, decisions, lessons and open work, by topic."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from urllib.parse import urlencode

from django.db.models import BooleanField, Count, ExpressionWrapper, Q, QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from lorecore.errors import NotFound
from lorecore.public_url import absolute_url
from memory import access
from memory.briefings import about
from memory.briefings.entries import Entry, Section, describe
from memory.briefings.topics import by_topic, file_heading, is_same_heading
from memory.briefings.weights import PINNED, Candidate, weightiest_first
from memory.kinds import RULES, Kind
from memory.models import Memory
from memory.models.memories import in_force, made_by_upkeep
from permissions.actor import Actor
from permissions.models import Principal, Scope, ScopeKind

MOST_READ = 3_000
LONGEST_READ = 300
MOST_TOPICS_SHOWN = 8
SHOWN_OF_A_TOPIC = 5
FEWEST_TOPICS_SHOWN = 3
SHOWN_OF_THE_REST = {"rules": 8, "decisions": 6, "lessons": 4, "practices": 2, "open work": 4}
PAGE_OF_A_TOPIC = 50
# So few are easier to read by kind, and all of them are shown.
FEW = 12
PINNED_HEADING = "Start here"
# In the order in which they are told.
PARTS: dict[str, tuple[str, ...]] = {
    "rules": (Kind.CONSTRAINT, Kind.REJECTION),
    "decisions": (Kind.DECISION,),
    "lessons": (Kind.LESSON,),
    "practices": (Kind.PREFERENCE, Kind.SKILL),
    "open work": (Kind.TASK, Kind.PLAN, Kind.QUESTION),
}
PART_OF = {kind: part for part, kinds in PARTS.items() for kind in kinds}

Groups = dict[str, list[Candidate]]


@dataclass(frozen=True)
class Overview:
    scope: Scope
    about: list[Entry]
    # How many of each part, and how many facts, are in force.
    counts: dict[str, int]
    sections: list[Section]
    # The topics that have no section here. They hold no entries.
    more_topics: list[Section]

    @property
    def url(self) -> str:
        return overview_url(self.scope)

    @property
    def entries(self) -> list[Entry]:
        return [*self.about, *(entry for section in self.sections for entry in section.entries)]


def overview(
    *,
    actor: Actor,
    scope: str | None = None,
    topic: str = "",
    page: int = 1,
) -> Overview:
    """With `topic`, which is any heading, it has that section alone, a `page` of it at a time."""
    target = access.get_scope(actor, scope)
    current = _current(actor, target)
    facts, fact_count = about.introducing_facts(current, target)
    by_kind = dict(current.values_list("kind").annotate(Count("id")))
    counts = {part: sum(by_kind.get(kind, 0) for kind in kinds) for part, kinds in PARTS.items()}
    groups, shown = _arranged(_candidates(current), _not_topics(actor, target))
    readme = None if topic else about.readme_opening(actor, target)
    if topic:
        heading = _heading_named(topic, groups)
        end = page * PAGE_OF_A_TOPIC
        groups, facts = {heading: groups[heading]}, []
        shown = {heading: _by_part(groups[heading])[end - PAGE_OF_A_TOPIC : end]}
    ids = [*facts, *(one.id for some in shown.values() for one in some)]
    chosen = list(current.filter(id__in=ids).select_related("scope"))
    entries = describe(actor, chosen, timezone.get_current_timezone())

    def section(heading: str) -> Section:
        found = (entries.get(one.id) for one in shown.get(heading, []))
        listed = [_under(heading, entry) for entry in found if entry]
        return Section(heading, listed, len(groups[heading]), overview_url(target, heading))

    return Overview(
        scope=target,
        about=[entry for entry in (readme, *map(entries.get, facts)) if entry],
        counts=counts | {"facts": fact_count},
        sections=list(map(section, shown)),
        more_topics=[section(heading) for heading in groups if heading not in shown],
    )


def overview_url(scope: Scope, topic: str = "") -> str:
    query = f"?{urlencode({'topic': topic})}" if topic else ""
    return absolute_url(f"/scopes/{scope.label}/overview{query}")


def _current(actor: Actor, scope: Scope) -> QuerySet[Memory]:
    """Its own memories, and the organisation's and linked rules, which bind it too."""
    org = actor.org_scope if scope.kind == ScopeKind.PROJECT else None
    covered = access.scope_filter(actor, [one.label for one in (scope, org) if one])
    return access.memories(actor, covered).filter(
        in_force(), ~made_by_upkeep(), Q(scope=scope) | Q(kind__in=RULES), of_the_team()
    )


def of_the_team() -> Q:
    """Not an end user's memory, and not another program's record."""
    return Q(subject="", labels={}, verbatim=False)


def _candidates(current: QuerySet[Memory]) -> list[Candidate]:
    columns = [field.name for field in fields(Candidate)]
    rows = (
        current.filter(kind__in=PART_OF)
        # Break ties by content, so that the order does not depend on ids.
        .order_by("-pinned", "-importance", "-occurred_at", "content_hash")
        .values_list(
            *columns[: columns.index("text")],
            Left("text", LONGEST_READ),
            ExpressionWrapper(~Q(reason="") | ~Q(alternatives=[]), BooleanField()),
            ExpressionWrapper(~Q(gone=[]), BooleanField()),
        )
    )
    return weightiest_first([Candidate(*row) for row in rows[:MOST_READ]], timezone.now())


def _not_topics(actor: Actor, scope: Scope) -> list[str]:
    """Everything is about the project, and a colleague's name is no heading."""
    people = Principal.objects.filter(organisation=actor.organisation, kind=Principal.Kind.PERSON)
    names = [name for row in people.values_list("slug", "name") for name in row if name.strip()]
    return [scope.name, scope.slug, *names, *(name.split()[0] for name in names)]


def _arranged(candidates: list[Candidate], not_topics: Sequence[str]) -> tuple[Groups, Groups]:
    """Every heading with all that is under it, and the headings to show with their best."""
    pinned = [one for one in candidates if one.weight >= PINNED]
    others = candidates[len(pinned) :]
    is_few = len(candidates) <= FEW and not any(one.topic for one in others)
    topics, rest = ({}, others) if is_few else by_topic(others, not_topics=not_topics)
    ranked = sorted(topics, key=lambda heading: -_standing(topics[heading]))
    groups: Groups = {PINNED_HEADING: pinned} if pinned else {}
    telling = [heading for heading in ranked if not all(one.is_routine for one in topics[heading])]
    chosen = [*telling[:MOST_TOPICS_SHOWN], *ranked[:FEWEST_TOPICS_SHOWN]]
    most = dict.fromkeys(groups, FEW) | dict.fromkeys(chosen, SHOWN_OF_A_TOPIC)
    for heading in ranked:
        groups.setdefault(heading, []).extend(topics[heading])
    for one in _by_part(rest):
        heading = f"{'other ' if topics else ''}{PART_OF[one.kind]}".capitalize()
        groups.setdefault(heading, []).append(one)
        most.setdefault(heading, SHOWN_OF_THE_REST[PART_OF[one.kind]])
    if len(candidates) <= FEW:
        return groups, {heading: _by_part(members) for heading, members in groups.items()}
    return groups, {heading: _best(groups[heading], count) for heading, count in most.items()}


def _standing(members: list[Candidate]) -> float:
    """A topic counts by its best, so that many routine memories do not outweigh a few rules."""
    return sum(one.weight**2 / (1 + place / 10) for place, one in enumerate(members[: 2 * FEW]))


def _best(members: list[Candidate], count: int) -> list[Candidate]:
    """Each further one of a part counts for less, so that rules do not crowd out the rest."""
    members = [one for one in members if not one.is_routine] or members
    if len(members) <= count + 1:
        return _by_part(members)
    taken: Counter[str] = Counter()
    discounted = {}
    for one in members:
        discounted[one.id] = one.weight * 0.85 ** taken[PART_OF[one.kind]]
        taken[PART_OF[one.kind]] += 1
    return _by_part(sorted(members, key=lambda one: -discounted[one.id])[:count])


def _by_part(members: Sequence[Candidate]) -> list[Candidate]:
    return sorted(members, key=lambda one: list(PARTS).index(PART_OF[one.kind]))


def _under(heading: str, entry: Entry) -> Entry:
    """An imported rule begins with its heading, which need not be said twice."""
    own = file_heading(entry.text)
    is_repeated = own and is_same_heading(own, heading)
    return replace(entry, text=entry.text.removeprefix(f"{own}: ")) if is_repeated else entry


def _heading_named(topic: str, groups: Groups) -> str:
    # "Other rules" and "Other practices" are told apart only by their exact words.
    for heading in sorted(groups, key=lambda heading: heading.casefold() != topic.casefold()):
        if is_same_heading(heading, topic):
            return heading
    known = f" It has {', '.join(list(groups)[:FEW])}." if groups else ""
    raise NotFound(f"topic: the overview has no such heading now.{known}")
