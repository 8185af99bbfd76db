from django.db import migrations, models

HASH = {"max_length": 64, "db_column": "digest"}


class Migration(migrations.Migration):
    dependencies = [("memory", "0014_readings")]

    operations = [
        migrations.RenameModel("ExtractionSetback", "ExtractionRetry"),
        migrations.AlterField(
            "extractionretry",
            "conversation",
            models.OneToOneField(
                "memory.conversation",
                models.CASCADE,
                primary_key=True,
                related_name="retry",
                serialize=False,
            ),
        ),
        migrations.RenameField("reading", "digest", "content_hash"),
        migrations.RenameField("receipt", "digest", "key_hash"),
        migrations.RenameField("receipt", "body_digest", "body_hash"),
        # Only the fields are renamed here. The columns and the index stay as they are.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("memory", "memory_duplicates"),
                migrations.RenameField("memory", "digest", "content_hash"),
                migrations.AlterField("memory", "content_hash", models.CharField(**HASH)),
                migrations.AddIndex(
                    "memory",
                    models.Index(fields=["scope", "content_hash"], name="memory_duplicates"),
                ),
                migrations.RenameField("document", "digest", "content_hash"),
                migrations.AlterField("document", "content_hash", models.CharField(**HASH)),
            ]
        ),
    ]
