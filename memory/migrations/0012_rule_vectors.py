import django.db.models.deletion
from django.db import migrations, models

# A trigger, so that a vector cannot outlive its words whichever way they are changed or erased.
FOLLOW_RULES = """
CREATE FUNCTION renew_rule_vectors() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM memory_rulevectors WHERE memory_id = NEW.id;
    IF NEW.kind IN ('rejection', 'constraint') AND NEW.status <> 'erased' THEN
        INSERT INTO memory_rulevectors (memory_id, finder, packed) VALUES (NEW.id, 0, '');
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER rule_added AFTER INSERT ON memory_memory FOR EACH ROW
WHEN (NEW.kind IN ('rejection', 'constraint')) EXECUTE FUNCTION renew_rule_vectors();

CREATE TRIGGER rule_changed AFTER UPDATE OF text, kind ON memory_memory FOR EACH ROW
WHEN (OLD.text <> NEW.text OR OLD.kind <> NEW.kind) EXECUTE FUNCTION renew_rule_vectors();

INSERT INTO memory_rulevectors (memory_id, finder, packed)
SELECT id, 0, '' FROM memory_memory
WHERE kind IN ('rejection', 'constraint') AND status <> 'erased' ORDER BY created_at;
"""


class Migration(migrations.Migration):
    dependencies = [("memory", "0011_mem0_users_are_subjects")]

    operations = [
        migrations.CreateModel(
            name="RuleVectors",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("finder", models.BigIntegerField(default=0)),
                ("packed", models.BinaryField(default=b"")),
                (
                    "memory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="memory.memory",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [models.Index(fields=["finder", "id"], name="rule_vectors_by_finder")],
            },
        ),
        migrations.RunSQL(FOLLOW_RULES, "DROP FUNCTION renew_rule_vectors CASCADE"),
    ]
