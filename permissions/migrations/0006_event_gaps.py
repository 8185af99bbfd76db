from django.db import migrations, models

AUDIENCES = ("memory", "conversation", "document", "scope", "admin", "recipient", "everyone")


class Migration(migrations.Migration):
    dependencies = [("permissions", "0005_event_audience")]

    operations = [
        migrations.AlterField(
            "event",
            "audience",
            models.CharField(max_length=12, choices=[(one, one.title()) for one in AUDIENCES]),
        ),
        migrations.AddIndex(
            "event",
            models.Index(
                fields=["organisation", "sequence"],
                name="event_gaps",
                condition=models.Q(audience="everyone"),
            ),
        ),
    ]
