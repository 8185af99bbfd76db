from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0008_upkeep"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="first_author",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="conversation",
            name="stamp",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="document",
            name="first_author",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="memory",
            name="first_author",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="revision",
            name="first_author",
            field=models.JSONField(null=True),
        ),
    ]
