from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("agents", "0002_subjects")]

    operations = [migrations.RenameField("token", "digest", "secret_hash")]
