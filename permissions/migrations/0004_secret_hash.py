from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("permissions", "0003_scope_keeper")]

    operations = [migrations.RenameField("onetimelink", "digest", "secret_hash")]
