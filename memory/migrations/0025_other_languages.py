from django.db import migrations
from django.db.models import Exists, OuterRef


def queue_reindexing(apps, schema_editor):
    """That job adds other languages' stems, and drops the vectors that MiniLM made of them."""
    entries = apps.get_model("memory", "IndexEntry").objects.filter(scope_id=OuterRef("id"))
    scopes = apps.get_model("permissions", "Scope").objects.filter(Exists(entries))
    Job = apps.get_model("memory", "Job")
    Job.objects.filter(name="reindex", state__in=["queued", "running"]).update(cursor={})
    queued = [Job(name="reindex", scope_id=key) for key in scopes.values_list("id", flat=True)]
    Job.objects.bulk_create(queued, batch_size=1000, ignore_conflicts=True)
    apps.get_model("memory", "RuleVectors").objects.exclude(finder=0).update(finder=0)


class Migration(migrations.Migration):
    dependencies = [("memory", "0024_queue_lanes")]

    operations = [migrations.RunPython(queue_reindexing, migrations.RunPython.noop)]
