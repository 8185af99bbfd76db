import django.db.models.deletion
from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

CALLS = [(name, name.title()) for name in ("recall", "check", "context", "files", "lesson")]


class Migration(migrations.Migration):
    dependencies = [("memory", "0016_index_column_names")]

    operations = [
        migrations.AddField("memory", "paths", ArrayField(models.TextField(), default=list)),
        migrations.AddField("memory", "gone", ArrayField(models.TextField(), default=list)),
        migrations.AddField("memory", "sightings", models.JSONField(default=dict)),
        migrations.AddIndex(
            "memory",
            models.Index(
                fields=["scope"],
                name="memory_with_paths",
                condition=models.Q(status="active") & ~models.Q(paths=[]),
            ),
        ),
        migrations.AlterField("trace", "call", models.CharField(choices=CALLS, max_length=12)),
        migrations.CreateModel(
            name="RepositoryScan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("repository", models.CharField(max_length=64)),
                ("commit", models.CharField(max_length=64)),
                ("committed_at", models.DateTimeField()),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="permissions.scope",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(
                        fields=("scope", "repository"), name="one_scan_a_repository"
                    )
                ],
            },
        ),
        # Reverting an agent restores only the fields that the earlier revision has.
        migrations.RunSQL(
            """UPDATE memory_revision SET snapshot = snapshot || '{"paths": []}'
            WHERE snapshot <> '{}'""",
            "UPDATE memory_revision SET snapshot = snapshot - 'paths'",
        ),
    ]
