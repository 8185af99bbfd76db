from django.db import migrations, models


class Migration(migrations.Migration):
    """Without this index, pruning an event would read every delivery."""

    dependencies = [("webhooks", "0001_initial")]

    operations = [
        migrations.AlterField(
            "delivery",
            "event",
            models.ForeignKey("permissions.event", models.CASCADE, null=True, related_name="+"),
        ),
    ]
