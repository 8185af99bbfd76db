import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0004_traces_and_cases"),
    ]

    operations = [
        migrations.CreateModel(
            name="ExtractionSetback",
            fields=[
                (
                    "conversation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="setback",
                        serialize=False,
                        to="memory.conversation",
                    ),
                ),
                ("failures", models.PositiveIntegerField(default=0)),
                ("problem", models.TextField()),
                ("retry_at", models.DateTimeField()),
            ],
        ),
    ]
