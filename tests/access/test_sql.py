"""The gate's rule selects the same rows as hand-written SQL as it does in the ORM."""

import pytest
from django.db import ProgrammingError
from django.db.models import Q

from lorecore.statements import fetch
from memory import access
from memory.access.sql import condition
from memory.kinds import Kind
from memory.models import Memory
from memory.models.memories import in_force
from tests.cast import SEARCH


def selected(rule):
    where = condition(rule)
    query = f"SELECT text FROM memory_memory WHERE {where.text} ORDER BY text"
    rows = fetch(query, where.values)
    assert rows == fetch(query, where.values, prepare=True)
    assert rows == list(Memory.objects.filter(rule).order_by("text").values_list("text"))
    return tuple(text for (text,) in rows)


def test_each_callers_rule_selects_what_the_orm_does(cast):
    cast.ada.remember("Open")
    cast.ada.remember("A customer's", subject='100% "odd", {id}')
    cast.ada.remember("Not yet", valid_from="2999-01-01T00:00:00Z")
    cast.bob.remember("Restricted", restricted=True)
    cast.cleo.remember("Proposed")
    cast.eve.remember("Elsewhere", SEARCH)
    outcomes = set()
    for caller in (cast.ada, cast.bob, cast.cleo, cast.dan, cast.eve, cast.helper, cast.zed):
        actor = caller.actor
        for each in (actor, actor.about('100% "odd", {id}'), actor.across_subjects()):
            outcomes.add(selected(access.memory_filter(each)))
            outcomes.add(selected(access.memory_filter(each) & in_force()))
    assert {(), ("Open",), ("A customer's", "Open"), ("Open", "Restricted")} <= outcomes


def test_empty_lists_nulls_enums_and_subqueries_mean_what_they_do_in_the_orm(cast):
    cast.ada.remember("50% off")
    matching = Memory.objects.filter(text__contains="0% o").values("id")
    for rule in (Q(), ~Q(id__in=[]), ~Q(acting_for_id=cast.billing.id), Q(kind=Kind.FACT)):
        assert selected(rule & Q(id__in=matching)) == selected(rule) == ("50% off",)
    assert selected(Q(id__in=[]) | Q(id__in=matching.filter(id__in=[]))) == ()


def test_an_unknown_lookup_is_an_error(db):
    with pytest.raises(ProgrammingError):
        selected(Q(text__contains="x"))
