"""Rules' vectors are made once, stored, and gone with their words."""

from importlib import import_module

import pytest
from django.db import connection

from memory.inference import LocalEmbedder
from memory.models import RuleVectors
from memory.rules import vectors
from memory.search import statement_vectors
from tests.cast import BILLING, as_if_committed
from tests.rules.test_check import MONGO, USE_MONGO, check

LONG_RULE = " ".join(f"Section {number} is about the office kitchen." for number in range(12))


@pytest.fixture
def restart(monkeypatch):
    """Forget what this process has kept, and give the texts that are embedded from then on."""

    def restart():
        embedded, embed = [], LocalEmbedder.embed
        monkeypatch.setattr(
            LocalEmbedder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts)
        )
        statement_vectors._cache.clear()
        return embedded

    return restart


def stored(memory):
    return list(RuleVectors.objects.filter(memory=memory["id"]).values_list("packed", flat=True))


def pending(cast):
    return cast.ada.get("/status")["pending_by_kind"]["rules"]


def test_a_new_process_embeds_no_rule_and_answers_the_same(cast, restart):
    for text in (MONGO, LONG_RULE):
        cast.ada.remember(text, kind="constraint")
    cast.ada.remember("Invoices are sent on Monday.")
    before = check(cast.ada, USE_MONGO) | {"trace": None}
    assert (pending(cast), vectors.store_pending(), pending(cast)) == (2, 2, 0)

    embedded = restart()

    assert check(cast.ada, USE_MONGO) | {"trace": None} == before
    assert (before["verdict"], embedded) == ("blocked", [USE_MONGO])


def test_while_rules_wait_the_likeliest_are_embedded_first(cast, restart, monkeypatch):
    monkeypatch.setattr(vectors, "MOST_EMBEDDED_AT_ONCE", 1)
    texts = ["No kites indoors.", MONGO, "No unicycles in the hall."]
    cast.ada.post("/memories", [{"scope": BILLING, "kind": "constraint", "text": t} for t in texts])
    embedded = restart()
    assert check(cast.ada, USE_MONGO)["verdict"] == "blocked"
    assert embedded == [MONGO, USE_MONGO]


def test_vectors_follow_a_rules_words(cast):
    rule = cast.ada.remember(MONGO, kind="rejection")
    path = f"/memories/{rule['id']}"
    vectors.store_pending()
    [first] = stored(rule)
    cast.ada.patch(path, {"version": 1, "pinned": True})
    assert stored(rule) == [first] != [b""]
    cast.ada.patch(path, {"version": 2, "text": "No kites indoors."})
    assert stored(rule) == [b""]
    cast.ada.patch(path, {"version": 3, "kind": "fact"})
    assert stored(rule) == []
    cast.ada.patch(path, {"version": 4, "kind": "constraint", "restricted": True})
    vectors.store_pending()
    assert stored(rule)[0] not in (first, b"")
    cast.ada.post(f"{path}/erase")
    assert stored(rule) == []


def test_a_rule_edited_while_it_is_embedded_keeps_no_old_vector(cast, monkeypatch):
    rule, packed = cast.ada.remember(MONGO, kind="rejection"), vectors._packed

    def edit_meanwhile(text):
        cast.ada.patch(f"/memories/{rule['id']}", {"version": 1, "text": "No kites indoors."})
        return packed(text)

    monkeypatch.setattr(vectors, "_packed", edit_meanwhile)
    assert (vectors.store_pending(), stored(rule)) == (0, [b""])


def test_rules_wait_while_the_model_is_missing(cast, settings):
    cast.ada.remember(MONGO, kind="rejection")
    settings.TEAMLORE_BASE_MODEL = "/no/such/folder"
    assert (vectors.store_pending(), pending(cast)) == (0, 1)


def test_rules_from_before_the_upgrade_get_their_vectors(cast):
    step = import_module("memory.migrations.0012_rule_vectors").Migration.operations[-1]
    with connection.cursor() as cursor:
        cursor.execute(step.reverse_sql)
        rule = cast.ada.remember(MONGO, kind="rejection")
        as_if_committed()
        assert stored(rule) == []
        cursor.execute("ALTER TABLE memory_rulevectors ALTER scope_id DROP NOT NULL")
        cursor.execute(step.sql)
        cursor.execute(import_module("memory.migrations.0024_queue_lanes").FILL_LANES)
    assert vectors.store_pending() == 1
    assert stored(rule) != [b""]
