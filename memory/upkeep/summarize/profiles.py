"""Notices what a person chooses again and again, and keeps it as one preference of theirs."""

import re
from collections.abc import Iterator

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Coalesce

from memory import access
from memory.kinds import Kind
from memory.models import Authority, Memory
from memory.models.memories import in_force, made_by_upkeep
from memory.upkeep.run import Run
from memory.upkeep.summarize import clusters, composing, sentences
from memory.write import summaries
from permissions.models import Principal

FEWEST_CHOICES, MOST_CHOICES = 3, 100
LATEST_READ = 300
ALIKE = 0.45
QUOTED = 3
NEGATION = re.compile(r"\b(?:not|no|never|without|avoid\w*|against|drop\w*)\b|n[’']t\b", re.I)
# Every choice has words like these, so sharing them is no pattern.
CHOOSING = sentences.words_of(
    "choose chose chosen pick picked decide decided prefer like want use used go went ask asked "
    "select opt switch again new project team instead rather"
)


def work(run: Run) -> Iterator[None]:
    habitual = _choices(run).values("person").annotate(choices=Count("id"))
    people = Principal.objects.filter(
        id__in=habitual.filter(choices__gte=FEWEST_CHOICES).values("person"), is_active=True
    )
    for (person,) in run.batches("profiles", people, size=1):
        latest = _choices(run).filter(person=person.id).order_by("-occurred_at", "id")
        for habit in _habits(list(latest[:LATEST_READ])):
            _keep(run, person, habit)
        yield


def _choices(run: Run) -> QuerySet:
    """Choices made by a person or by an agent acting for them, not by an agent on its own."""
    # In a project most facts are about the work. In a person's own scope they are about them.
    kinds = [Kind.DECISION, Kind.PREFERENCE, *([Kind.FACT] if run.scope.principal_id else [])]
    current = access.memories(run.actor()).filter(in_force(), ~made_by_upkeep(), scope=run.scope)
    theirs = current.filter(~Q(authority=Authority.EXTERNAL), kind__in=kinds, labels={}, job="")
    return (
        theirs.filter(verbatim=False)
        .annotate(person=Coalesce("acting_for", "author"))
        .filter(Q(acting_for__isnull=False) | Q(author__kind=Principal.Kind.PERSON))
    )


def _habits(choices: list[Memory]) -> Iterator[list[Memory]]:
    if len(choices) < FEWEST_CHOICES:
        return
    alike = clusters.likeness(choices, choices)
    negated = [bool(NEGATION.search(choice.text)) for choice in choices]
    alike *= [[one == other for other in negated] for one in negated]
    for group in clusters.groups(
        alike, threshold=ALIKE, smallest=FEWEST_CHOICES, largest=MOST_CHOICES
    ):
        habit = [choices[place] for place in group]
        if set.intersection(*(sentences.words_of(one.text) for one in habit)) - CHOOSING:
            yield habit


def _keep(run: Run, person: Principal, habit: list[Memory]) -> None:
    """It is private to the person, in the scope where they made the choices."""
    system = run.actor(system=True)
    existing = (
        access.memories(system)
        .filter(scope=run.scope, provenance__form="profile", acting_for=person)
        .filter(id__in=access.edges(system).filter(target__in=habit).values("source"))
        .first()
    )
    if existing:
        cited = set(access.edges(system).filter(source=existing).values_list("target", flat=True))
        if cited >= {one.id for one in habit} or not composing.is_ours_to_rewrite(existing):
            return
    if run.dry_run:
        return
    words = composing.in_prose(run, "profile", habit)
    if words is None:
        opening = (f"A pattern in {len(habit)} of {person.slug}'s choices, such as:", habit)
        words = composing.SummaryText([opening, *composing.quoting(habit[:QUOTED]).sentences])
    origin = {"provenance": words.provenance("profile"), "private_to": person}
    draft = composing.draft_of(run, words.text, habit, origin, kind=Kind.PREFERENCE)
    if profile := summaries.store(actor=system, draft=draft, sources=habit, replacing=existing):
        run.mention("profiles", [profile])
