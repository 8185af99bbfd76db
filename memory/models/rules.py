"""What `check` keeps about each rule, so that no process has to work it out again."""

from django.db import models

from memory.models.memories import Memory


class RuleVectors(models.Model):
    """A trigger replaces the row whenever its memory's text or kind changes, erasure included."""

    memory = models.OneToOneField(Memory, models.CASCADE, related_name="+")
    # The code of the rule finder that made the vectors. 0 until one has.
    finder = models.BigIntegerField(default=0)
    # For each part of the rule, a hash of its text and its vector.
    packed = models.BinaryField(default=b"")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["finder", "id"], name="rule_vectors_by_finder")]
