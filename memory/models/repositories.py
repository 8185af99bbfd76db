"""How far each of a project's repositories has been checked for what its memories cite."""

from django.db import models

from permissions.models import Scope


class RepositoryScan(models.Model):
    """The newest commit that was reported, so that an out-of-date clone changes nothing."""

    scope = models.ForeignKey(Scope, models.CASCADE, related_name="+", db_index=False)
    # A hash that the client makes of the first commit, the remote and the default branch.
    repository = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    committed_at = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["scope", "repository"], name="one_scan_a_repository"),
        ]
