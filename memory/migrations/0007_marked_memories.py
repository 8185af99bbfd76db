from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0006_jobs"),
        ("permissions", "0002_event_order"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("status", "active"),
                    models.Q(
                        ("pinned", True),
                        ("due_at__isnull", False),
                        ("valid_until__isnull", False),
                        ("importance__gte", 0.9),
                        _connector="OR",
                    ),
                ),
                fields=["scope", "kind"],
                name="memory_marked",
            ),
        ),
    ]
