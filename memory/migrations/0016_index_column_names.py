from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("memory", "0015_plain_names")]

    operations = [
        migrations.RenameField("indexentry", "bag", "term_ids"),
        migrations.RenameField("indexentry", "lot", "sample_bucket"),
        # In Postgres the index follows its renamed column, so it is not built again.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("indexentry", "entry_by_scope"),
                migrations.AddIndex(
                    "indexentry",
                    models.Index(
                        fields=["scope_id", "subject", "kind", "sample_bucket"],
                        name="entry_by_scope",
                    ),
                ),
            ]
        ),
    ]
