"""The search index. It is derived from memories, messages and documents, and can be rebuilt."""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import Q
from pgvector.django import HalfVectorField

from memory.models.memories import Memory
from memory.models.sources import subject_field


class IndexEntry(models.Model):
    """One passage. It holds no text, and no foreign keys, which would slow a bulk load.

    It mirrors the columns that the gate's filters read, so searching it needs no join.
    """

    # The memory, message or document.
    record_id = models.UUIDField()
    # A message's conversation. Otherwise the record itself.
    thread_id = models.UUIDField()
    # A message's place in its conversation, or a passage's in its document.
    position = models.IntegerField(default=0)
    # A long message or memory has several parts, and is still one result.
    part = models.IntegerField(default=0)
    parts = models.IntegerField(default=1)
    start = models.IntegerField()
    end = models.IntegerField()
    # A sample bucket from the record's id, so that a range of buckets is a fair, repeatable sample.
    sample_bucket = models.SmallIntegerField()

    scope_id = models.UUIDField()
    subject = subject_field()
    # A memory's kind, or else "message" or "document".
    kind = models.CharField(max_length=12)
    occurred_at = models.DateTimeField()

    # Of a memory.
    status = models.CharField(max_length=12, blank=True)
    published = models.BooleanField(default=True)
    restricted = models.BooleanField(default=False)
    author_id = models.UUIDField(null=True)
    acting_for_id = models.UUIDField(null=True)
    valid_from = models.DateTimeField(null=True)
    valid_until = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    # Of a message.
    shared = models.BooleanField(default=False)
    person_id = models.UUIDField(null=True)
    autonomous_agent_id = models.UUIDField(null=True)
    speaker = models.BigIntegerField(default=0)
    # Bits of `memory.search.traits.Trait`.
    traits = models.SmallIntegerField(default=0)

    # The 32-bit code of each term, repeats included, for BM25.
    term_ids = models.BinaryField()
    # The same codes, and those of its scope, speaker and entities, for finding it.
    terms = SearchVectorField()

    # A hash of the embedded text. A new entry with the same hash reuses the old entry's vector.
    digest = models.BigIntegerField()
    # The code of the embedder that made the vector. 0 until one has.
    embedder = models.BigIntegerField(default=0)
    vector = HalfVectorField(null=True)
    # It waits for its vector behind live work (`memory.queues`).
    bulk = models.BooleanField(default=False, db_default=False)
    attempts = models.SmallIntegerField(default=0)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["record_id"], name="entry_by_record"),
            models.Index(
                fields=["scope_id", "subject", "kind", "sample_bucket"], name="entry_by_scope"
            ),
            models.Index(fields=["scope_id", "subject", "occurred_at"], name="entry_by_time"),
            models.Index(
                fields=["thread_id", "position", "part"],
                name="entry_by_thread",
                condition=Q(status=""),
            ),
            models.Index(fields=["embedder", "bulk", "scope_id", "id"], name="entry_queue"),
            # Every search reads the whole pending list, so it is kept short (in kB).
            GinIndex(fields=["terms"], name="entry_terms", gin_pending_list_limit=256),
        ]


class RuleVectors(models.Model):
    """A trigger replaces the row whenever its memory's text or kind changes, erasure included."""

    memory = models.OneToOneField(Memory, models.CASCADE, related_name="+")
    # The code of the rule finder that made the vectors. 0 until one has.
    finder = models.BigIntegerField(default=0)
    # For each part of the rule, a hash of its text and its vector.
    packed = models.BinaryField(default=b"")
    # The memory's, which give the row its lane in the queue.
    scope_id = models.UUIDField()
    bulk = models.BooleanField(default=False, db_default=False)

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["finder", "bulk", "scope_id", "id"], name="rule_queue")]
