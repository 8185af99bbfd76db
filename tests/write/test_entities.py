import importlib
import json

import pytest
from django.db import connection

from memory.models import IndexEntry, Memory
from memory.search import index
from memory.text.names import names_in
from memory.write.drafts import Draft, Origin
from memory.write.remember import remember
from tests.cast import BILLING

STRIPE, ADYEN = "Cards are charged by Stripe.", "Cards are charged by Adyen."


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Priya owns the billing service.", ["Priya", "billing service"]),
        ("Never run `make wipe` on Friday in New York.", ["make", "New York"]),
        ("Nobody is sure. It is late. Testing is slow. Delivery is free.", []),
        ("Error Handling: NEVER swallow an error. Always log it to Sentry.", ["Sentry"]),
        ("GitHub Setup: Use `const`, `x => x + 1` and `--force` with the API.", ["GitHub"]),
        ("See https://example.com/Some_Page or ```\nimport FooBar\n``` on Mondays.", []),
        ("Ask Émile Zola about `src/app.py` and user_id.", ["Émile Zola", "src/app.py", "user_id"]),
        ("We chose Postgres, since POSTGRES has C++ and S3 clients.", ["Postgres", "C++", "S3"]),
        ("Write to Ann.Lee@example.com about the same service.", []),
    ],
)
def test_names_are_found_and_ordinary_words_are_not(text, names):
    assert list(names_in(text)) == names


def edit(caller, memory, **fields):
    version = caller.read(memory)["version"]
    return caller.patch(f"/memories/{memory['id']}", {"version": version, **fields})


def listed(caller):
    return [entity["name"] for entity in caller.get("/entities")["results"]]


@pytest.mark.django_db
def test_an_edit_finds_them_anew(cast):
    memory = cast.ada.remember(STRIPE)
    assert memory["entities"] == listed(cast.dan) == ["Stripe"]
    assert edit(cast.bob, memory, text=ADYEN)["entities"] == listed(cast.dan) == ["Adyen"]
    assert cast.dan.texts("entity=stripe") == []


@pytest.mark.django_db
def test_a_readers_entities_are_found_anew_too(cast):
    origin = Origin(provenance={"via": "stenographer", "extractor": "model"})
    draft = Draft(scope=BILLING, text=STRIPE, entities=["cards"], origin=origin)
    memory = {"id": remember(actor=cast.ada.actor, draft=draft).memory.id}
    assert cast.ada.read(memory)["entities"] == ["cards"]
    assert edit(cast.bob, memory, text=ADYEN)["entities"] == ["Adyen"]


@pytest.mark.django_db
def test_those_that_somebody_set_stay(cast):
    given = cast.ada.remember(STRIPE, entities=["Stripe"])
    assert edit(cast.bob, given, text=ADYEN)["entities"] == ["Stripe"]
    cleared = cast.ada.remember("Mail goes through Postmark.")
    assert edit(cast.ada, cleared, entities=[])["entities"] == []
    assert edit(cast.bob, cleared, text="Mail goes through Mailgun.")["entities"] == []


@pytest.mark.django_db
def test_a_repeat_makes_no_version_unless_it_gives_entities(cast):
    given = cast.ada.remember(STRIPE, entities=["Payments"])
    assert (cast.ada.remember(STRIPE)["version"], cast.ada.read(given)["version"]) == (1, 1)
    cast.ada.remember("Mail goes through Postmark.")
    again = cast.ada.remember("Mail goes through Postmark.", entities=["Mail"])
    assert (again["outcome"], again["entities"]) == ("duplicate", ["Mail"])


@pytest.mark.django_db
def test_an_imported_file_gets_them_and_another_programs_record_does_not(cast):
    file = {"scope": BILLING, "path": "AGENTS.md", "memories": [{"line": 1, "text": STRIPE}]}
    cast.ada.post("/imported-files", file)
    assert cast.ada.remember(ADYEN, verbatim=True)["entities"] == []
    assert listed(cast.dan) == ["Stripe"]


@pytest.mark.django_db
def test_an_export_keeps_whether_they_were_found(cast):
    cast.ada.remember(STRIPE)
    cast.ada.remember("Mail goes through Postmark.", entities=["Postmark"])
    edit(cast.ada, cast.ada.remember("Logs go to Loki."), entities=[])
    cast.zed.post(
        f"/import?scope={BILLING}", cast.ada.send("GET", f"/export?scope={BILLING}").getvalue()
    )
    imported = cast.zed.get("/memories")["results"]
    edited = [edit(cast.zed, one, text=f"{one['text']} Ask Ines.")["entities"] for one in imported]
    assert sorted(edited) == [[], ["Postmark"], ["Stripe", "Ines"]]


@pytest.mark.django_db
def test_reverting_an_agent_brings_the_found_ones_back(cast):
    memory = cast.helper.remember(STRIPE)
    edit(cast.triage, memory, entities=["Junk"])
    cast.ada.post("/agents/triage/revert", {"since": "2020-01-01T00:00:00Z"})
    assert cast.ada.read(memory)["entities"] == ["Stripe"]
    assert edit(cast.bob, memory, text=ADYEN)["entities"] == ["Adyen"]


@pytest.mark.django_db
def test_the_migration_stores_what_the_write_path_would(cast):
    relation = {"subject": "Checkout", "predicate": "calls", "object": "Stripe"}
    cast.ada.remember(STRIPE, relation=relation)
    cast.ada.remember(ADYEN, verbatim=True)

    def stored():
        memories = Memory.objects.order_by("id").values_list("entities", "entity_keys")
        return json.dumps([*memories, *IndexEntry.objects.order_by("record_id").values("terms")])

    written = stored()
    Memory.objects.update(entities=[], entity_keys=[])
    index.renew(Memory.objects.all())
    assert stored() != written
    migration = importlib.import_module("memory.migrations.0022_found_entities")
    migration.find_entities(None, connection.schema_editor())
    assert stored() == written
