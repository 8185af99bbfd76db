from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0007_marked_memories"),
        ("permissions", "0003_scope_keeper"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="messages_in_episodes",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="memory",
            name="recheck_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["scope", "occurred_at", "id"], name="memory_by_time"),
        ),
    ]
