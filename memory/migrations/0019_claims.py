import uuid

import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


def key():
    return models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)


def principal(**options):
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False, **options
    )


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0018_notices"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", key()),
                (
                    "memory",
                    models.ForeignKey("memory.memory", models.CASCADE, related_name="claims"),
                ),
                ("holder", principal()),
                ("acting_for", principal(null=True)),
                ("lost_to", principal(null=True)),
                ("session", models.UUIDField(null=True)),
                ("claimed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("released", "Released"),
                            ("resolved", "Resolved"),
                            ("lost", "Lost"),
                        ],
                        max_length=12,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("outcome", "lost")),
                        fields=["session"],
                        name="claim_lost",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("outcome", "")),
                        fields=("memory",),
                        name="one_open_claim_a_task",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TaskNote",
            fields=[
                ("id", key()),
                (
                    "memory",
                    models.ForeignKey("memory.memory", models.CASCADE, related_name="task_notes"),
                ),
                ("author", principal(null=True)),
                ("acting_for", principal(null=True)),
                ("job", models.CharField(blank=True, max_length=32)),
                ("first_author", models.JSONField(null=True)),
                ("version", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("is_result", models.BooleanField(default=False)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={"abstract": False},
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["key"], name="conversation_by_key"),
        ),
    ]
