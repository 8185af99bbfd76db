"""What was stored under Mem0's `user_id` becomes that subject's."""

import zlib

from django.db import migrations

# An id that is too long for the column is replaced by its hash, since cutting could join two.
SUBJECT = (
    "CASE WHEN length({0}) <= 200 THEN {0} ELSE encode(sha256(convert_to({0}, 'UTF8')), 'hex') END"
)
OF_MEMORY, OF_CONVERSATION = "labels->>'user_id'", "stamp->'labels'->>'user_id'"
STATEMENTS = [
    f"UPDATE memory_memory SET subject = {SUBJECT.format(OF_MEMORY)} WHERE {OF_MEMORY} ~ '\\S'",
    f"""UPDATE memory_conversation SET subject = {SUBJECT.format(OF_CONVERSATION)}
    WHERE {OF_CONVERSATION} ~ '\\S'""",
    """UPDATE memory_message
    SET sender_limits = sender_limits || jsonb_build_object('subject', conversation.subject)
    FROM memory_conversation AS conversation
    WHERE conversation.id = conversation_id AND conversation.subject <> '' AND unread""",
    """UPDATE memory_indexentry SET subject = memory.subject FROM memory_memory AS memory
    WHERE memory.id = record_id AND memory.subject <> ''""",
    """UPDATE memory_indexentry SET subject = conversation.subject
    FROM memory_conversation AS conversation
    WHERE conversation.id = thread_id AND conversation.subject <> ''""",
    # A search that found only one user's memories was about that user.
    """UPDATE memory_trace SET subject = found.subject FROM (
        SELECT trace.id, min(memory.subject) AS subject
        FROM memory_trace AS trace, jsonb_array_elements(served) AS listed, memory_memory AS memory
        WHERE memory.id::text = listed->>'id' GROUP BY trace.id
        HAVING min(memory.subject) = max(memory.subject)
    ) AS found WHERE found.id = memory_trace.id AND found.subject <> ''""",
]


def mark_entries(apps, schema_editor):
    """The keyword index finds a subject's entries by a term of their own."""
    entries = apps.get_model("memory", "IndexEntry").objects.exclude(subject="")
    with schema_editor.connection.cursor() as cursor:
        for scope_id, subject in entries.values_list("scope_id", "subject").distinct():
            old, new = (
                f"{zlib.crc32(f'scope {scope_id}{name}'.encode()):x}" for name in ("", subject)
            )
            cursor.execute(
                "UPDATE memory_indexentry SET terms = ts_delete(terms, %s::text) || %s::tsvector "
                "WHERE scope_id = %s AND subject = %s",
                [old, new, scope_id, subject],
            )


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0010_subjects"),
    ]

    operations = [
        migrations.RunSQL(STATEMENTS, migrations.RunSQL.noop),
        migrations.RunPython(mark_entries, migrations.RunPython.noop),
    ]
