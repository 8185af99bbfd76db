"""Slugs for things that a person has only given a name."""

import itertools

from django.db.models import F, Q, QuerySet
from django.utils.text import slugify

from lorecore.errors import Conflict
from permissions.actor import Actor
from permissions.models import Principal, Scope, ScopeKind, Team

# This leaves room for a number.
LONGEST_STEM = 56


def stem(name: str, *, otherwise: str) -> str:
    """`otherwise` is for a name that has no Latin letter or digit."""
    return slugify(name.replace(".", "-"))[:LONGEST_STEM].strip("-_") or otherwise


def for_team(actor: Actor, name: str) -> str:
    teams = Team.objects.filter(organisation=actor.organisation)
    return _free("team", name, teams.annotate(shown=F("title")), Q(removed_at=None))


def for_project(actor: Actor, name: str) -> str:
    projects = Scope.objects.filter(organisation=actor.organisation, kind=ScopeKind.PROJECT)
    return _free("project", name, projects.annotate(shown=F("name")), Q(archived_at=None))


def for_agent(actor: Actor, name: str) -> str:
    agents = Principal.objects.filter(organisation=actor.organisation, kind=Principal.Kind.AGENT)
    return _free("agent", name, agents.annotate(shown=F("name")), Q(removed_at=None))


def _free(kind: str, name: str, rows: QuerySet, in_use: Q) -> str:
    """A removed one keeps its slug, for the audit log, but gives up its name."""
    names = rows.filter(in_use).values_list("shown", flat=True)
    if name.casefold() in map(str.casefold, names):
        raise Conflict(f"name: another {kind} has this name.", code="name_taken")
    first = stem(name, otherwise=kind)
    taken = set(rows.filter(slug__startswith=first).values_list("slug", flat=True))
    numbered = (f"{first}-{number}" for number in itertools.count(2))
    return next(slug for slug in itertools.chain([first], numbered) if slug not in taken)
