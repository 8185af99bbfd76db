import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0002_search_index"),
        ("permissions", "0002_event_order"),
    ]

    operations = [
        migrations.CreateModel(
            name="LanguageModelUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("calls", models.PositiveIntegerField(default=0)),
                ("calls_by_purpose", models.JSONField(default=dict)),
                ("failed_calls", models.PositiveIntegerField(default=0)),
                ("fallbacks", models.PositiveIntegerField(default=0)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                ("failing", models.BooleanField(default=False)),
                ("last_failure", models.CharField(blank=True, max_length=200)),
                ("last_failure_at", models.DateTimeField(null=True)),
                ("resting_until", models.DateTimeField(null=True)),
                (
                    "organisation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="permissions.organisation",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("organisation", "day"), name="one_usage_row_a_day"
                    )
                ],
            },
        ),
    ]
