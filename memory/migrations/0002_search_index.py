import django.contrib.postgres.indexes
import django.contrib.postgres.search
import pgvector.django.halfvec
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0001_initial"),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="IndexEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("record_id", models.UUIDField()),
                ("thread_id", models.UUIDField()),
                ("position", models.IntegerField(default=0)),
                ("part", models.IntegerField(default=0)),
                ("parts", models.IntegerField(default=1)),
                ("start", models.IntegerField()),
                ("end", models.IntegerField()),
                ("lot", models.SmallIntegerField()),
                ("scope_id", models.UUIDField()),
                ("kind", models.CharField(max_length=12)),
                ("occurred_at", models.DateTimeField()),
                ("status", models.CharField(blank=True, max_length=12)),
                ("published", models.BooleanField(default=True)),
                ("restricted", models.BooleanField(default=False)),
                ("author_id", models.UUIDField(null=True)),
                ("acting_for_id", models.UUIDField(null=True)),
                ("valid_from", models.DateTimeField(null=True)),
                ("valid_until", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("shared", models.BooleanField(default=False)),
                ("person_id", models.UUIDField(null=True)),
                ("autonomous_agent_id", models.UUIDField(null=True)),
                ("speaker", models.BigIntegerField(default=0)),
                ("traits", models.SmallIntegerField(default=0)),
                ("bag", models.BinaryField()),
                ("terms", django.contrib.postgres.search.SearchVectorField()),
                ("digest", models.BigIntegerField()),
                ("embedder", models.BigIntegerField(default=0)),
                ("vector", pgvector.django.halfvec.HalfVectorField(null=True)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("retry_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(fields=["record_id"], name="entry_by_record"),
                    models.Index(fields=["scope_id", "kind", "lot"], name="entry_by_scope"),
                    models.Index(fields=["scope_id", "occurred_at"], name="entry_by_time"),
                    models.Index(
                        condition=models.Q(("status", "")),
                        fields=["thread_id", "position", "part"],
                        name="entry_by_thread",
                    ),
                    models.Index(fields=["embedder", "id"], name="entry_by_embedder"),
                    django.contrib.postgres.indexes.GinIndex(
                        fields=["terms"], gin_pending_list_limit=256, name="entry_terms"
                    ),
                ],
            },
        ),
        # Every search reads these columns, so they stay in the row, uncompressed, where they fit.
        migrations.RunSQL(
            """
            ALTER TABLE memory_indexentry
                ALTER vector SET STORAGE MAIN,
                ALTER terms SET STORAGE MAIN,
                ALTER bag SET STORAGE MAIN,
                SET (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.05)
            """,
            migrations.RunSQL.noop,
        ),
    ]
