"""An erasure takes all that was asked for, and nothing else."""

import random
from collections import Counter
from datetime import timedelta
from itertools import cycle

import pytest
from django.apps import apps
from django.db import connection, models
from django.db.models import Q

from agents import authentication
from memory.models import Memory, Revision
from permissions.models import Principal, Scope
from tests.access.routes import undone
from tests.cast import BILLING, SEARCH
from tests.context.helpers import context
from tests.database import stored_anywhere

pytestmark = pytest.mark.usefixtures("unreconciled")

# The columns that hold no text of a user's. Any other gets the value planted in it.
FIXED_WORDS_IDS_AND_COUNTS = """
    auth.Permission.* auth.Group.name contenttypes.ContentType.* guardian.UserObjectPermission.*
    guardian.GroupObjectPermission.* permissions.Principal.kind permissions.OneTimeLink.purpose
    permissions.Scope.kind permissions.Scope.policy permissions.Link.kinds permissions.Event.type
    permissions.Event.audience *.job memory.Message.role memory.IndexEntry.kind
    memory.IndexEntry.status memory.Job.* memory.JobMention.heading memory.Memory.kind
    memory.Memory.status memory.Memory.authority memory.Memory.signals memory.Revision.action
    memory.Claim.outcome memory.EffectCount.effect memory.Tidying.*
    memory.AgentSession.linked_rules memory.AgentSession.unconfirmed
    memory.Edge.type memory.Feedback.signal memory.Receipt.outline memory.ExtractionRetry.problem
    memory.Trace.call memory.Trace.mode memory.Trace.verdict memory.Trace.details
    memory.LanguageModelUsage.* agents.Token.role federation.Pair.verdict
    memory.Reading.memories memory.Reading.problem webhooks.Delivery.* memory.Document.format
"""
HASHES = """
    *.content_hash memory.Receipt.key_hash memory.Receipt.body_hash permissions.Principal.password
    memory.Memory.sightings memory.RepositoryScan.repository memory.RepositoryScan.commit
    memory.Document.file_hash
    *.secret_hash federation.Scan.mark federation.Pair.first_mark federation.Pair.second_mark
"""
# The reply names a member, team or project that goes by the value.
ADDRESSES_AND_SIGN_IN = """
    *.slug permissions.Principal.login sessions.Session.* account.EmailAddress.*
    account.EmailConfirmation.* socialaccount.SocialApp.* socialaccount.SocialAccount.*
    socialaccount.SocialToken.* agents.Token.resource agents.OAuthClient.* agents.OAuthConnection.*
    agents.RefreshToken.* webhooks.Webhook.*
"""
# Made from other columns, so the test of the routes plants these.
COPIES = "memory.Memory.entity_keys memory.IndexEntry.subject memory.Message.sender_limits"
NOT_PLANTED = f"{FIXED_WORDS_IDS_AND_COUNTS} {HASHES} {ADDRESSES_AND_SIGN_IN} {COPIES}".split()

# Where a JSON column of a fixed shape has a user's text.
SHAPES = {
    "relation": lambda text: {"subject": "Ada", "predicate": "rang", "object": text},
    "first_author": lambda text: {"author": f"person:{text}", "acting_for": None},
    "stamp": lambda text: {"labels": {}, "metadata": {"from": text}},
    "snapshot": lambda text: {"metadata": {"from": [text]}},
    "served": lambda text: [{"id": text, "source": "caller"}],
    "skipped": lambda text: [{"id": text, "source": "caller"}],
    "detail": lambda text: {"name": text},
}
# The rows to plant in, where not any will do.
ROWS = {
    "agents.Token": ~Q(name=""),
    "permissions.Event": Q(type="project.updated"),
    "permissions.Principal": Q(removed_at__isnull=False),
    "permissions.Scope": Q(kind="project"),
}
# What is asked for, how it is stored, what a dump is searched for, and what only looks like it.
VALUES = [
    ("Zorb", "Ask ZORB, today", "zorb,", "Ask absorb, zorbing and Kazorb"),
    (
        "+44 20 7946 0958",
        "sms-(020) 7946\n0958, thanks",
        "(020)",
        "sms-(020) 7946 09581",
    ),
    ("Zoë Zorblat", "to Zoe\u0308_Zorblat", "zorblat", "to Zoë Zorblatt"),
    ("田中太郎", "昨日田中 太郎さんが来た", "太郎", "昨日田中次郎さんが来た"),
]


def text_fields():
    kinds = (models.CharField, models.TextField, models.JSONField)
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            names = {str(field), f"{model._meta.label}.*", f"*.{field.name}"}
            if isinstance(getattr(field, "base_field", field), kinds):
                yield field, names.isdisjoint(NOT_PLANTED)


def dump(*tables):
    with connection.cursor() as cursor:
        tables = tables or connection.introspection.table_names()
        selects = (f"SELECT '{name}', stored::text FROM {name} AS stored" for name in tables)
        cursor.execute(" UNION ALL ".join(selects))
        return Counter(cursor.fetchall())


def plant(field, row, text):
    if isinstance(field, models.JSONField):
        value = SHAPES.get(field.name, lambda text: {"note": text})(text)
    else:
        value = [text] if hasattr(field, "base_field") else text
    field.model._base_manager.filter(pk=row.pk).update(**{field.name: value})


def furnish(caller, tag):
    """A row in each table that holds users' text."""
    memory = caller.remember(f"The {tag} ledger closes on the fifth")
    caller.say(tag, {"role": "user", "content": f"Good {tag} morning", "id": tag}, extract=False)
    caller.post("/documents", {"scope": BILLING, "title": tag, "text": f"Notes on {tag}"})
    caller.post("/recall", {"query": f"{tag} printers", "scopes": [BILLING]})
    caller.post("/cases", {"scope": BILLING, "query": f"{tag} invoices"})
    caller.post("/questions", {"scope": BILLING, "question": f"Who {tag}?"})
    task = caller.remember(f"Count the {tag} stock", kind="task")
    caller.post(f"/memories/{task['id']}/resolve", {"result": f"The {tag} shelf is full"})
    # Only an imported memory has a user's text in its provenance.
    imported = Memory.objects.filter(id__in=[memory["id"], task["id"]])
    imported.update(first_author={"author": "person:old"})
    caller.post("/teams", {"slug": tag})
    caller.post("/projects", {"slug": tag})
    caller.patch(f"/projects/{tag}", {"name": tag})
    caller.post("/people", {"username": tag, "email": f"{tag}@example.test"})
    caller.delete(f"/people/{tag}")
    caller.post("/tokens", {"name": tag})


def rows_of(model):
    return model._base_manager.filter(ROWS.get(model._meta.label, Q()))


def test_a_value_goes_from_every_column_and_no_other_row_changes(cast, monkeypatch):
    # On a slow machine a minute passes, and the token's row would record its use again.
    monkeypatch.setattr(authentication, "LAST_USE_PRECISION", timedelta(days=1))
    furnish(cast.ada, "first")
    furnish(cast.ada, "second")
    planted = [field for field, is_planted in text_fields() if is_planted]
    ours = {field.model: list(rows_of(field.model).order_by("pk")) for field in planted}
    furnish(cast.zed, "third")
    assert len(planted) > 40
    for field, (value, written, trace, alike) in zip(planted, cycle(VALUES)):
        assert ours[field.model], f"Furnish a row for {field}, or say why it holds no user's text."
        holder, *neighbours = ours[field.model]
        with undone():
            plant(field, holder, written)
            held = {row for row in dump(field.model._meta.db_table) if trace in row[1].lower()}
            for neighbour in neighbours[:1]:
                plant(field, neighbour, alike)
            stranger = rows_of(field.model).exclude(pk__in=[row.pk for row in ours[field.model]])
            plant(field, stranger[0], written)
            before = dump()
            cast.ada.post("/erasures", {"value": value, "include_hidden": True})
            after = dump()
            theirs = {row for row in before if trace in row[1].lower()} - held
            assert held, field
            assert {row for row in after if trace in row[1].lower()} == theirs, field
            # A memory's history and index entries begin or go on with its id.
            own = (str(holder.pk),) if field.model is Memory or field.name == "subject" else ()
            own += (str(holder.pk),) if field.model.__name__ in ("Message", "Document") else ()
            changed = {
                (table, row)
                for table, row in (before - after).keys() - held
                if table != "permissions_eventcounter" and not any(key in row for key in own)
            }
            assert changed == set(), field


def test_no_column_is_excused_that_does_not_exist():
    names = {
        name
        for field, _ in text_fields()
        for name in (str(field), f"{field.model._meta.label}.*", f"*.{field.name}")
    }
    assert set(NOT_PLANTED) - names == set()


def test_a_number_goes_from_wherever_the_routes_can_put_it(cast):
    ada, phone = cast.ada, "4155550134"
    edited = ada.remember("A customer rang", metadata={"phone": int(phone), "as": float(phone)})
    ada.patch(f"/memories/{edited['id']}", {"version": 1, "metadata": {"phone": None}})
    ada.remember("Rang twice", entities=[f"+1{phone}"])
    ada.remember("Is coeliac", subject=f"+1{phone}")
    said = {"role": "user", "content": "Ring 415 555\n0134 today", "id": f"sms-{phone}"}
    ada.say(f"sms-{phone}", said, {"role": "user", "content": "Thanks", "name": phone, "id": "2"})
    ada.say("theirs", "I moved to Leeds", subject=f"+1{phone}")
    ada.post("/documents", {"scope": BILLING, "title": "Calls", "text": f"tel:%2B1{phone}"})
    context(ada, "Who has (415) 555-0134?", lanes=[{"name": phone, "text": "Notes"}])
    ada.post("/tokens", {"name": phone, "subject": f"+1{phone}", "default_scope": BILLING})
    ada.patch("/projects/billing", {"name": f"Billing, on {phone}"})

    exported = ada.send("GET", f"/export?scope={BILLING}&subject=%2B1{phone}").getvalue()

    ada.post("/erasures", {"value": "+1 (415) 555-0134"})

    assert stored_anywhere(phone) == stored_anywhere("555-0134") == []
    assert ada.get(f"/conversations/sms-{phone}/messages")["results"][0]["content"] == (
        "Ring [erased] today"
    )
    assert ada.read(edited)["text"] == "A customer rang"
    (theirs,) = Memory.objects.filter(text="Is coeliac")
    assert theirs.subject
    # The sender does not know of the erasure, and sends it all again.
    assert ada.say(f"sms-{phone}", said)["skipped"] == 1
    assert b"coeliac" in exported
    ada.post(f"/import?scope={BILLING}", exported)
    assert stored_anywhere(phone) == []


def scatter(cast, seed):
    """Records of each sort and audience. Their texts, by whether Ada sees them and they hold it."""
    chance = random.Random(seed)
    writers = {
        (True, "memories"): lambda text: cast.bob.remember(text),
        (False, "restricted"): lambda text: cast.bob.remember(text, restricted=True),
        (False, "own"): lambda text: cast.bob.remember(text, "person:bob"),
        (False, "elsewhere"): lambda text: cast.eve.remember(text, SEARCH),
        (True, "messages"): lambda text: cast.bob.say("open", text, shared=True, extract=False),
        (False, "private"): lambda text: cast.bob.say("closed", text, extract=False),
        (True, "documents"): lambda text: cast.bob.post(
            "/documents", {"scope": BILLING, "title": "Notes", "text": text}
        ),
        (True, "others"): lambda text: cast.dan.post("/cases", {"scope": BILLING, "query": text}),
        (False, "trace"): lambda text: cast.dan.post(
            "/recall", {"query": text, "scopes": ["org"], "sources": ["document"]}
        ),
    }
    written = []
    for place in range(30):
        (is_seen, sort), write = chance.choice(list(writers.items()))
        holds = chance.random() < 0.5
        word = chance.choice(
            ["Mark", "mark's", "(MARK)"] if holds else ["benchmark", "Markdown", "marketing"]
        )
        write(text := f"Item {place} is {word} here")
        written.append((text, sort, is_seen, holds))
    return written


@pytest.mark.parametrize("include_hidden", [False, True])
def test_the_preview_is_true_and_what_is_hidden_goes_only_when_asked(cast, include_hidden):
    written = scatter(cast, seed=7)
    assert len({row[2:] for row in written}) == 4
    request = {"value": "Mark", "include_hidden": include_hidden}
    cast.ada.get("/me")
    before = dump()
    preview = cast.ada.post("/erasures", {**request, "dry_run": True})
    assert {table for table, _ in before - dump()} <= {"agents_token"}

    done = cast.ada.post("/erasures", {**request, "fingerprint": preview["fingerprint"]})

    left = "".join(row for _, row in dump()).replace("''", "'")
    for text, _, is_seen, holds in written:
        assert (text not in left) == (holds and (is_seen or include_hidden)), text
    counts = Counter(sort for _, sort, is_seen, holds in written if is_seen and holds)
    assert done == {**preview, "dry_run": False, "receipt": done["receipt"]}
    assert done["count"] == counts.pop("memories")
    assert {name: done[name] for name in counts} == counts
    receipt = cast.ada.get("/events?limit=200")["results"][-1]["detail"]
    assert (receipt["memories"], receipt["include_hidden"]) == (done["count"], include_hidden)


def test_a_colleague_who_goes_by_the_value_keeps_their_account(cast):
    cast.person("mark")
    cast.ada.patch("/people/mark", {"name": "Mark Olsen"})
    before = list(Principal.objects.values()), list(Scope.objects.values())
    assert cast.ada.post("/erasures", {"value": "Mark"})["kept"] == ["person:mark"]
    assert (list(Principal.objects.values()), list(Scope.objects.values())) == before


@pytest.mark.parametrize("value", ["subject", "object", "true", "null", "caller", "active", "rase"])
def test_the_words_of_teamlores_own_records_are_nobodys_value(cast, value):
    relation = {"subject": "Ada", "predicate": "owns", "object": "Ledger"}
    cast.ada.remember(
        "Ada owns the [erased] ledger", relation=relation, metadata={"a": [True, None]}
    )
    context(cast.ada, "Who owns it?", lanes=[{"name": "notes", "text": "None"}])
    before = list(Revision.objects.values())
    done = cast.ada.post("/erasures", {"value": value, "inside_words": True})
    assert (done["count"], done["others"], list(Revision.objects.values())) == (0, 0, before)
