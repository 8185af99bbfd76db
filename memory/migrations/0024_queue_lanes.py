from django.db import migrations, models

FILL_LANES = """
CREATE OR REPLACE FUNCTION renew_rule_vectors() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM memory_rulevectors WHERE memory_id = NEW.id;
    IF NEW.kind IN ('rejection', 'constraint') AND NEW.status <> 'erased' THEN
        INSERT INTO memory_rulevectors (memory_id, finder, packed, scope_id, bulk)
        VALUES (NEW.id, 0, '', NEW.scope_id, NEW.bulk);
    END IF;
    RETURN NULL;
END $$;

UPDATE memory_rulevectors SET scope_id = memory.scope_id, bulk = true
FROM memory_memory AS memory WHERE memory.id = memory_id;

UPDATE memory_message SET queued_in = conversation.scope_id, bulk = true
FROM memory_conversation AS conversation
WHERE conversation.id = conversation_id AND (unread OR awaits_reading);
"""


class Migration(migrations.Migration):
    dependencies = [("memory", "0023_tidyings")]

    operations = [
        *(
            migrations.AddField(model, "bulk", models.BooleanField(db_default=False, default=False))
            for model in ("indexentry", "memory", "message", "rulevectors")
        ),
        migrations.AddField("message", "queued_in", models.UUIDField(null=True)),
        migrations.AddField("rulevectors", "scope_id", models.UUIDField(null=True)),
        migrations.RunSQL(FILL_LANES),
        migrations.AlterField("rulevectors", "scope_id", models.UUIDField()),
        migrations.AddConstraint(
            "message",
            models.CheckConstraint(
                name="waiting_message_is_queued",
                condition=models.Q(queued_in__isnull=False)
                | models.Q(unread=False, awaits_reading=False),
            ),
        ),
        migrations.RemoveIndex("document", "document_awaiting"),
        migrations.RemoveIndex("indexentry", "entry_by_embedder"),
        migrations.RemoveIndex("job", "job_unfinished"),
        migrations.RemoveIndex("memory", "memory_unreconciled"),
        migrations.RemoveIndex("message", "message_unread"),
        migrations.RemoveIndex("rulevectors", "rule_vectors_by_finder"),
        migrations.AddIndex(
            "document",
            models.Index(
                fields=["scope", "created_at"],
                name="document_queue",
                condition=models.Q(awaits_reading=True),
            ),
        ),
        migrations.AddIndex(
            "indexentry",
            models.Index(fields=["embedder", "bulk", "scope_id", "id"], name="entry_queue"),
        ),
        migrations.AddIndex(
            "job",
            models.Index(
                fields=["scope", "next_turn_at"],
                name="job_queue",
                condition=models.Q(state__in=["queued", "running"]),
            ),
        ),
        migrations.AddIndex(
            "memory",
            models.Index(
                fields=["bulk", "scope", "updated_at"],
                name="memory_queue",
                condition=models.Q(unreconciled=True),
            ),
        ),
        migrations.AddIndex(
            "message",
            models.Index(
                fields=["conversation", "position"],
                name="message_unread",
                condition=models.Q(unread=True),
            ),
        ),
        migrations.AddIndex(
            "message",
            models.Index(
                fields=["bulk", "queued_in", "created_at"],
                name="message_quick_queue",
                condition=models.Q(unread=True, erased=False),
            ),
        ),
        migrations.AddIndex(
            "message",
            models.Index(
                fields=["bulk", "queued_in", "created_at"],
                name="message_careful_queue",
                condition=models.Q(awaits_reading=True, erased=False),
            ),
        ),
        migrations.AddIndex(
            "rulevectors",
            models.Index(fields=["finder", "bulk", "scope_id", "id"], name="rule_queue"),
        ),
    ]
