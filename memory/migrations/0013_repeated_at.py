from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0012_rule_vectors")]

    operations = [
        migrations.AddField(
            model_name="memory", name="repeated_at", field=models.DateTimeField(null=True)
        ),
    ]
