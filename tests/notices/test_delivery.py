"""Each notice arrives once, even if replies are lost or calls overlap, and state is bounded."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest import mock

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from memory import access
from memory.models import AgentSession, HeldMemory
from memory.notices import inbox, service
from memory.tasks import tidy
from memory.write import sessions
from tests.cast import BILLING
from tests.notices.helpers import Running, act, decide, edit, replace


@pytest.fixture
def owed(cast):
    """An agent that is owed one notice."""
    old = decide(cast.ada)
    agent = Running(cast.triage).start()
    replace(cast.ada, old)
    return agent


def test_a_notice_repeats_until_it_is_acknowledged(cast, owed):
    [first] = owed.notices(acknowledge=[])
    assert owed.notices(acknowledge=["another"]) == [first]
    assert owed.notices() == []
    assert owed.notices(acknowledge=[first["id"]]) == []
    assert owed.notices(acknowledge=[]) == []
    assert [row.count for row in access.notice_counts(cast.dan.actor)] == [1]
    assert not access.notice_counts(cast.eve.actor)


def test_a_lost_summary_is_sent_again(cast):
    agent = Running(cast.triage).start()
    for number in range(10):
        cast.ada.remember(f"Never use port {number}", kind="constraint")
    first = agent.notices(acknowledge=[])
    assert first[-1]["change"] == "summary"
    assert agent.notices(acknowledge=[]) == first
    assert agent.notices(acknowledge=[one["id"] for one in first]) == []


def test_a_retry_gets_the_same_notices_and_another_request_none(owed):
    first = owed.notices({"Idempotency-Key": "a"})
    assert len(first) == 1
    assert owed.notices({"Idempotency-Key": "b"}) == []
    assert owed.notices({"Idempotency-Key": "a"}) == first


def test_a_refused_or_unwilling_call_takes_none(owed):
    owed.post("/context", {"scope": "project:none"}, status=404)
    assert owed.context(notices=False)["notices"] == []
    assert owed.changes() == ["superseded"]


@pytest.mark.parametrize("options", [{}, {"acknowledge": []}])
def test_calls_at_once_get_one_notice(transactional_db, owed, options):
    def call(_):
        try:
            return Running(owed).notices(**options)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        ids = [one["id"] for reply in pool.map(call, range(4)) for one in reply]
    assert (len(ids), len(set(ids))) == (4 if options else 1, 1)


def test_a_name_is_not_shared_between_callers(cast, owed):
    narrow = cast.ada.with_token(agent="triage", scopes=["org"])
    assert Running(cast.helper).notices() == Running(narrow).notices() == []
    assert owed.changes() == ["superseded"]


def test_a_name_that_is_too_long_is_refused(cast):
    refusal = Running(cast.triage, "x" * 301).post("/notices", status=413)
    assert "Teamlore-Session" in refusal["detail"]


def test_notices_need_no_traces_and_can_be_turned_off(cast, settings):
    settings.TEAMLORE_TRACE_DAYS = 0
    old = decide(cast.ada)
    agent = Running(cast.triage).start()
    replace(cast.ada, old)
    assert agent.changes() == ["superseded"]
    settings.TEAMLORE_NOTICE_DAYS = 0
    tidy()
    assert agent.context()["notices"] == []
    assert not AgentSession.objects.exists()


def test_an_idle_session_stops_being_live_and_is_then_forgotten(cast):
    memory = decide(cast.ada)
    for name in ("one", "two"):
        Running(cast.triage, name).start()
    unnamed = Running(cast.triage, "").start()

    def holders(person):
        return access.live_holders(person.actor, access.get_memory(person.actor, memory["id"]))

    assert (holders(cast.bob), holders(cast.dan)) == (3, None)
    with time_machine.travel(timezone.now() + timedelta(days=3)):
        tidy()
        assert holders(cast.bob) == 0
        act(cast.ada, memory, "archive")
        assert unnamed.changes() == []
        assert Running(cast.triage, "one").changes() == ["archived"]
    with time_machine.travel(timezone.now() + timedelta(days=11)):
        tidy()
    assert not AgentSession.objects.exists() and not HeldMemory.objects.exists()


def test_a_session_holds_a_bounded_number_and_keeps_its_decisions(cast, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_HELD", 4)
    decision = decide(cast.ada)
    agent = Running(cast.triage).start()
    for number in range(12):
        cast.ada.remember(f"Server {number} is in Oslo")
    for query in ("Oslo", "server"):
        agent.post("/recall", {"query": query, "kinds": ["fact"]})
    assert HeldMemory.objects.count() == 4
    edit(cast.ada, decision, text="We store invoices on paper")
    assert agent.changes() == ["edited"]


def test_erasing_a_person_forgets_their_sessions(cast):
    Running(cast.helper).start()
    cast.ada.post("/erasures", {"person": "bob"})
    assert not AgentSession.objects.exists()


def test_the_count_leaves_out_what_not_every_reader_sees(cast):
    agent = Running(cast.bob).start()
    cast.bob.remember("Never say it", BILLING, kind="constraint", restricted=True)
    assert agent.changes() == ["new_rule"]
    assert not access.notice_counts(cast.dan.actor)


def test_a_call_with_nothing_to_tell_costs_one_query(cast):
    decide(cast.ada)
    agent = Running(cast.triage).start()
    agent.notices()
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        agent.notices()
    assert (
        sum("memory_agentsession" in sql or "memory_heldmemory" in sql for sql in statements) == 1
    )


def test_a_context_works_its_notices_out_once(owed):
    with mock.patch.object(inbox, "Comparison", wraps=inbox.Comparison) as compared:
        assert [notice["change"] for notice in owed.context()["notices"]] == ["superseded"]
    assert compared.call_count == 1


def test_a_notice_that_another_call_takes_while_a_context_is_built_does_not_come_twice(
    owed, monkeypatch
):
    build, taken = service.build_context, []

    def interrupted(**arguments):
        taken.extend(owed.changes())
        return build(**arguments)

    monkeypatch.setattr(service, "build_context", interrupted)
    assert (owed.context()["notices"], taken) == ([], ["superseded"])


@pytest.mark.parametrize("name", ["run", ""])
def test_the_holder_of_a_task_hears_that_it_changed_or_was_called_off(cast, name):
    task = cast.ada.remember("Move the invoices", kind="task")
    agent = Running(cast.triage, name)
    act(agent, task, "claim")
    edit(cast.ada, task, text="Move only the paid invoices")
    assert agent.changes() == ["edited"]
    act(cast.ada, task, "archive")
    assert agent.changes() == ["archived"]


@pytest.mark.parametrize("has_read", [True, False])
def test_a_claim_takes_none_of_the_notices_that_are_due(cast, has_read):
    agent = Running(cast.triage)
    own = decide(agent)
    if has_read:
        agent.start()
    replace(cast.ada, own)
    act(agent, cast.ada.remember("Move the invoices", kind="task"), "claim")
    assert agent.changes() == ["superseded"]
    assert agent.changes() == []
