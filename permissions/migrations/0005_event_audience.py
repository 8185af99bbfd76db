from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("permissions", "0004_secret_hash")]

    operations = [migrations.RenameField("event", "subject", "audience")]
