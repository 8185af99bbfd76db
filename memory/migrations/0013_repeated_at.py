from django.db import migrations, models
from django.db.models import Q


def queue_reindexing(apps, schema_editor):
    """That job carries the verdicts that were given so far to messages, episodes and copies."""
    ruled_on = apps.get_model("memory", "Memory").objects.filter(
        Q(citations__isnull=False, version__gt=1)
        | Q(edges_in__type="derived_from", restricted=True)
    )
    scope_ids = ruled_on.exclude(kind="episode").values_list("scope", flat=True).distinct()
    Job = apps.get_model("memory", "Job")
    queued = [Job(name="reindex", scope_id=scope_id) for scope_id in scope_ids]
    Job.objects.bulk_create(queued, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("memory", "0012_rule_vectors")]

    operations = [
        migrations.AddField(
            model_name="memory", name="repeated_at", field=models.DateTimeField(null=True)
        ),
        migrations.RunPython(queue_reindexing, migrations.RunPython.noop),
    ]
