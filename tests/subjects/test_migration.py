from importlib import import_module

from django.apps import apps
from django.db import connection

from memory.models import IndexEntry, Memory, Message, Trace
from memory.search import index
from memory.write.conversations import MessageDraft, add_messages
from tests.cast import BILLING
from tests.subjects.helpers import recalled

migration = import_module("memory.migrations.0011_mem0_users_are_subjects")


def test_what_was_stored_under_a_user_id_becomes_that_subjects(cast):
    ada = cast.ada
    ada.remember("A parcel takes two days", labels={"agent_id": "shop"})
    for user, town in (("u1", "Oslo"), ("u2", "Lima")):
        labels = {"user_id": user}
        ada.remember(f"The parcel went to {town}", labels=labels)
        said = [MessageDraft(role="user", content=f"My parcel is in {town}")]
        add_messages(
            actor=ada.actor, key=user, scope=BILLING, messages=said, stamp={"labels": labels}
        )
    recalled(ada, "Oslo", labels={"user_id": "u1"})
    # That call named no subject then.
    assert Trace.objects.get().subject == ""

    with connection.schema_editor(atomic=False) as editor:
        for statement in migration.STATEMENTS:
            editor.execute(statement, params=None)
        migration.mark_entries(apps, editor)

    assert recalled(ada, "parcel") == ["A parcel takes two days"]
    theirs = ["A parcel takes two days", "My parcel is in Oslo", "The parcel went to Oslo"]
    assert recalled(ada, "parcel", subject="u1") == theirs
    assert ada.remember(theirs[2], subject="u1")["outcome"] == "duplicate"
    assert Trace.objects.get(query="Oslo").subject == "u1"
    assert Message.objects.get(conversation__key="u2").sender_limits["subject"] == "u2"

    def entries():
        return sorted(IndexEntry.objects.values_list("record_id", "subject", "terms"))

    migrated = entries()
    index.renew(Memory.objects.all())
    index.renew(Message.objects.all())
    assert entries() == migrated
