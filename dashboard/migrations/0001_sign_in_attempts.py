from django.core.management import call_command
from django.db import migrations


def create_table(apps, schema_editor):
    call_command("createcachetable", "dashboard_cache", database=schema_editor.connection.alias)


class Migration(migrations.Migration):
    initial = True
    operations = [migrations.RunPython(create_table, migrations.RunPython.noop)]
