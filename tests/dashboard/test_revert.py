from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.models import Memory
from memory.write import journal, locks, supersession
from permissions.actor import Actor
from permissions.roles import Role
from tests.access.routes import undone
from tests.write.test_succession import stated


@pytest.fixture
def scout(cast):
    """Another agent, whose memories Triage has the authority to change."""
    return cast.agent("scout", cast.ada, Role.WRITER)


def revert(caller, since, slug="triage", *, status=None, **options):
    body = {"since": since.isoformat(), **options}
    return caller.post(f"/agents/{slug}/revert", body, status=status)


def edit(caller, memory, **fields):
    version = caller.read(memory)["version"]
    return caller.patch(f"/memories/{memory['id']}", {"version": version, **fields})


def ids(*memories):
    return sorted(memory["id"] for memory in memories)


def test_the_preview_changes_nothing_and_matches_the_run(cast, scout):
    ada, triage = cast.ada, cast.triage
    triage.remember("Written in good time")
    replaced = scout.remember("We launch in May", key="launch")
    edited = scout.remember("Refunds take five days", tags=["money"])
    archived = scout.remember("The ledger is in Postgres")
    resolved = scout.remember("Renew the certificate", kind="task")
    before = ada.texts()
    since = timezone.now()
    june = triage.remember("We launch in June", key="launch")
    july = triage.remember("We launch in July", key="launch")
    edit(triage, edited, text="Refunds take a year", tags=[], due_at="2031-01-01T00:00:00Z")
    triage.delete(f"/memories/{archived['id']}")
    triage.post(f"/memories/{resolved['id']}/resolve")
    damaged = ada.texts()

    preview = revert(ada, since, dry_run=True)
    assert triage.texts() == damaged
    assert sorted(preview["withdrawn"]) == ids(june, july)
    assert sorted(preview["restored"]) == ids(replaced, edited, archived, resolved)

    assert revert(ada, since) == preview | {"dry_run": False}
    triage.get("/me", status=401)
    assert ada.texts() == before
    assert (ada.read(edited)["tags"], ada.read(edited)["due_at"]) == (["money"], None)
    assert ada.read(replaced)["superseded_by"] is None
    found = ada.post("/recall", {"query": "When do we launch?"})["results"]
    assert [hit["text"] for hit in found if "launch" in hit["text"]] == ["We launch in May"]
    assert not any(revert(ada, since)[group] for group in ("withdrawn", "restored", "kept"))
    assert "agent.reverted" in [event["type"] for event in ada.get("/events?limit=200")["results"]]


def test_what_a_person_has_since_made_their_own_is_kept(cast, scout):
    old = scout.remember("We launch in May", key="launch")
    since = timezone.now()
    new = cast.triage.remember("We launch in June", key="launch")
    edit(cast.bob, new, text="We launch on 3 June")
    reply = revert(cast.ada, since)
    assert sorted(kept["id"] for kept in reply["kept"]) == ids(old, new)
    assert cast.ada.texts() == ["We launch on 3 June"]


def test_what_it_replaced_returns_although_a_person_archived_the_replacement(cast, scout):
    scout.remember("We launch in May", key="launch")
    since = timezone.now()
    cast.ada.delete(f"/memories/{cast.triage.remember('We launch in June', key='launch')['id']}")
    revert(cast.ada, since)
    assert cast.ada.texts() == ["We launch in May"]


def test_what_a_job_replaced_on_its_word_returns(cast):
    old = cast.triage.remember("The office is in Leeds")
    since = timezone.now()
    new = cast.triage.remember("The office is in York")
    with transaction.atomic():
        locks.lock_scopes([cast.billing.id])
        new, old = (Memory.objects.get(id=memory["id"]) for memory in (new, old))
        supersession.supersede(Actor.for_job("reconcile", cast.billing), new=new, old=old)
    revert(cast.ada, since)
    assert cast.ada.texts() == ["The office is in Leeds"]


def test_a_value_filed_in_the_past_is_taken_out_of_the_chain(cast, scout):
    def days_ago(days):
        return (timezone.now() - timedelta(days=days)).isoformat()

    first = scout.remember("We launch in May", key="launch", occurred_at=days_ago(9))
    last = scout.remember("We launch in July", key="launch", occurred_at=days_ago(1))
    since = timezone.now()
    cast.triage.remember("We launch in June", key="launch", occurred_at=days_ago(5))
    revert(cast.ada, since)
    assert cast.ada.texts() == ["We launch in July"]
    assert cast.ada.read(first)["superseded_by"] == last["id"]
    then = cast.ada.post("/recall", {"query": "launch", "as_of": days_ago(3)})["results"]
    assert [hit["text"] for hit in then] == ["We launch in May"]


def test_a_persons_word_gets_its_authority_back(cast):
    memory = stated(cast.bob, "Stand-up is at nine")
    since = timezone.now()
    assert edit(cast.helper, memory, text="Stand-up is at noon")["authority"] == "inferred"
    revert(cast.bob, since, "helper")
    restored = Memory.objects.get(id=memory["id"])
    assert (restored.text, restored.authority) == ("Stand-up is at nine", "stated")
    assert restored.vouched_by.slug == "bob"


def test_it_reaches_no_further_than_the_callers_rights(cast):
    since = timezone.now()
    lodger = cast.agent("lodger", cast.dan, Role.WRITER)
    readable = lodger.remember("Dan only reads billing")
    cast.eve.grant("agent:lodger", "writer", scope="project:search")
    hidden = lodger.remember("Dan is not in search", scope="project:search")
    revert(cast.bob, since, "lodger", status=403)
    revert(cast.zed, since, "lodger", status=404)
    revert(cast.dan, since + timedelta(days=1), "lodger", status=400)
    reply = revert(cast.dan, since, "lodger")
    assert (reply["withdrawn"], [kept["id"] for kept in reply["kept"]]) == ([], ids(readable))
    assert cast.eve.read(hidden)["status"] == cast.ada.read(readable)["status"] == "active"


@pytest.mark.slow
def test_any_run_of_writes_is_undone(cast, scout):
    triage = cast.triage
    originals = [
        scout.remember(f"Original {number}", kind="task", key=f"slot-{number}" if number else "")
        for number in range(3)
    ]

    def state():
        current = Memory.objects.filter(status="active").order_by("id")
        return list(
            current.values("id", "superseded_by", "ended_at", "content_hash", *journal.SNAPSHOT)
        )

    moves = st.sampled_from(["write", "replace", "edit", "rekey", "archive", "resolve", "restore"])

    @settings(max_examples=25)
    @given(st.lists(st.tuples(moves, st.integers(0, 5)), min_size=1, max_size=7))
    def check(steps):
        with undone():
            before, since, known = state(), timezone.now(), list(originals)
            for turn, (move, pick) in enumerate(steps):
                target = triage.read(known[pick % len(known)])
                path, text = f"/memories/{target['id']}", f"Wrong {turn}"
                new = {"scope": "project:billing", "text": text, "kind": "task"}
                reply = triage.send(
                    *{
                        "write": ("POST", "/memories", new | {"key": f"slot-{pick % 3}"}),
                        "replace": ("POST", "/memories", new | {"supersedes": [target["id"]]}),
                        "edit": ("PATCH", path, {"version": target["version"], "text": text}),
                        "rekey": ("PATCH", path, {"version": target["version"], "key": "slot-1"}),
                        "archive": ("DELETE", path),
                        "resolve": ("POST", f"{path}/resolve"),
                        "restore": ("POST", f"{path}/restore"),
                    }[move]
                )
                known += [reply.json()] if reply.status_code == 201 else []
            revert(cast.ada, since)
            assert state() == before

    check()
