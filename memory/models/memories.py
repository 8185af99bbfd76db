"""A memory, its history, and its links to other records."""

import uuid
from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.utils import timezone
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase

from lorecore.public_url import absolute_url
from memory.kinds import SUMMARY_KINDS, Kind
from memory.models.sources import Document, Importable, Message, subject_field
from permissions.models import Attributed, Grant, Principal, Scope
from permissions.roles import ROLE_PERMISSIONS

# From this importance on, a context weighs a memory whatever the task is.
IMPORTANT = 0.9
# What these jobs put away has gone unused or been summarised, and is no less true.
FADING_JOBS = ("decay", "summarize")


class Status(models.TextChoices):
    PROPOSED = "proposed"
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    RESOLVED = "resolved"
    ARCHIVED = "archived"
    ERASED = "erased"


class Authority(models.TextChoices):
    """Lowest first."""

    EXTERNAL = "external"
    INFERRED = "inferred"
    STATED = "stated"
    CONFIRMED = "confirmed"

    @classmethod
    def rank(cls, authority: str) -> int:
        return cls.values.index(authority)


class Withdrawal(models.TextChoices):
    """Why capture archived one of its own notes. It is kept in `provenance["withdrawn"]`."""

    BY_SPEAKER = "speaker"
    BY_READER = "reader"
    REWORDED = "reworded"
    # The document that it came from no longer has the passage.
    BY_SOURCE = "source"


class Memory(Importable):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    scope = models.ForeignKey(Scope, models.PROTECT, related_name="memories", db_index=False)
    subject = subject_field()
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.FACT)
    status = models.CharField(max_length=12, choices=Status, default=Status.ACTIVE)
    version = models.PositiveIntegerField(default=1)
    # False until a proposal is approved, so a declined one stays as hidden as it was.
    published = models.BooleanField(default=True)
    restricted = models.BooleanField(default=False)
    pinned = models.BooleanField(default=False)
    # Another program's record: never merged, reconciled, summarised or decayed.
    verbatim = models.BooleanField(default=False)
    correction = models.BooleanField(default=False)

    text = models.TextField()
    key = models.CharField(max_length=200, blank=True)
    reason = models.TextField(blank=True)
    alternatives = ArrayField(models.TextField(), default=list)
    body = models.TextField(blank=True)
    entities = ArrayField(models.TextField(), default=list)
    # A person or a caller set them. Otherwise they were found, and an edit finds them anew.
    entities_given = models.BooleanField(default=False, db_default=False)
    relation = models.JSONField(null=True)
    topic = models.CharField(max_length=200, blank=True)
    tags = ArrayField(models.TextField(), default=list)
    # Gitignore-style globs of the files that it is about. A rule with any applies only there.
    paths = ArrayField(models.TextField(), default=list)
    metadata = models.JSONField(default=dict)
    # Another program's own keys, such as a run's id. Only memories with equal labels are compared.
    labels = models.JSONField(default=dict)
    importance = models.FloatField()
    confidence = models.FloatField()

    # Derived at each write: the folded names of `entities` and of the relation's two ends.
    entity_keys = ArrayField(models.TextField(), default=list)
    # Equal for exact duplicates. It survives erasure, as the tombstone.
    content_hash = models.CharField(max_length=64, db_column="digest")

    authority = models.CharField(max_length=12, choices=Authority)
    # The person who stated or confirmed it.
    vouched_by = models.ForeignKey(
        Principal, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # How it came to be, such as the extractor's name. Its sources are edges and citations.
    provenance = models.JSONField(default=dict)

    occurred_at = models.DateTimeField()
    # When it was last repeated, with at least its own authority.
    repeated_at = models.DateTimeField(null=True)
    valid_from = models.DateTimeField(null=True)
    valid_until = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True)
    # When it stopped being true: when its successor occurred, or when it was resolved.
    ended_at = models.DateTimeField(null=True)
    superseded_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    last_used_at = models.DateTimeField(null=True)
    use_count = models.PositiveIntegerField(default=0)
    # How often each signal was given.
    signals = models.JSONField(default=dict)
    # When the decay job asked people to look at it again.
    recheck_at = models.DateTimeField(null=True)
    # By the hash of each file or name that it cites: whether each repository still has it.
    sightings = models.JSONField(default=dict)
    # The cited files and names that no such repository has any more. With any, it is stale.
    gone = ArrayField(models.TextField(), default=list)
    # Its words have not yet been compared with its neighbours'.
    unreconciled = models.BooleanField(default=False)
    # It was written with many others, so its background work waits behind live work.
    bulk = models.BooleanField(default=False, db_default=False)

    class Meta:
        default_permissions = ()
        permissions = ROLE_PERMISSIONS
        indexes = [
            models.Index(
                fields=["scope", "subject", "status", "created_at"], name="memory_listing"
            ),
            models.Index(fields=["scope", "subject", "kind", "status"], name="memory_by_kind"),
            models.Index(fields=["scope", "subject", "occurred_at", "id"], name="memory_by_time"),
            models.Index(fields=["scope", "content_hash"], name="memory_duplicates"),
            models.Index(
                fields=["scope", "subject", "key"], name="memory_slots", condition=~Q(key="")
            ),
            models.Index(
                fields=["bulk", "scope", "updated_at"],
                name="memory_queue",
                condition=Q(unreconciled=True),
            ),
            models.Index(
                fields=["scope", "subject", "kind"],
                name="memory_marked",
                condition=Q(status="active")
                & (
                    Q(pinned=True)
                    | Q(due_at__isnull=False)
                    | Q(valid_until__isnull=False)
                    | Q(importance__gte=IMPORTANT)
                ),
            ),
            models.Index(
                fields=["scope"],
                name="memory_with_paths",
                condition=Q(status="active") & ~Q(paths=[]),
            ),
            GinIndex(fields=["entity_keys"], name="memory_entities"),
        ]

    @property
    def url(self) -> str:
        return memory_url(self.id)

    @property
    def said_at(self) -> datetime:
        """When it was last stated. Of two values, the one stated last is current."""
        return max(self.occurred_at, self.repeated_at or self.occurred_at)


def memory_url(memory_id: uuid.UUID | str) -> str:
    return absolute_url(f"/memories/{memory_id}")


def within_window(moment: datetime) -> Q:
    """Memories whose validity window, if they have one, holds `moment`."""
    begun = Q(valid_from=None) | Q(valid_from__lte=moment)
    return begun & (Q(valid_until=None) | Q(valid_until__gt=moment))


def up_for_recheck() -> Q:
    """A person's confirmation takes it off the list, as does anything that ends it."""
    unconfirmed = Q(authority__in=[Authority.INFERRED, Authority.EXTERNAL])
    return Q(status=Status.ACTIVE) & ((unconfirmed & Q(recheck_at__isnull=False)) | ~Q(gone=[]))


def made_by_upkeep() -> Q:
    """Matches generated memories: episodes, recaps, summaries, profiles and checkpoints."""
    return Q(kind__in=SUMMARY_KINDS) | Q(provenance__has_key="form")


def kept_private_by_capture(prefix: str = "") -> Q:
    """Matches unchanged notes that capture restricted because their conversation is private."""
    is_untouched = Q(**{f"{prefix}version": 1}) | Q(**{f"{prefix}provenance__has_key": "withdrawn"})
    return Q(**{f"{prefix}provenance__has_key": "private"}) & is_untouched


def in_force() -> Q:
    """Memories that may be served as current."""
    return Q(status=Status.ACTIVE) & within_window(timezone.now())


class Revision(Importable):
    """A memory as it stood at one version."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="revisions", db_index=False)
    version = models.PositiveIntegerField()
    # The end of its event's type: created, updated, superseded and so on.
    action = models.CharField(max_length=20)
    snapshot = models.JSONField(encoder=DjangoJSONEncoder)
    # The `AgentSession` that wrote it, which therefore needs no notice of it.
    session = models.UUIDField(null=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["memory", "version"], name="one_revision_a_version"),
        ]
        indexes = [models.Index(fields=["author", "at"], name="revision_by_author")]


class EdgeType(models.TextChoices):
    DERIVED_FROM = "derived_from"
    SUPERSEDES = "supersedes"
    CONTRADICTS = "contradicts"
    CAUSED_BY = "caused_by"
    RESTATES = "restates"


class Edge(models.Model):
    """Reads as `source` `type` `target`. A proposal's `supersedes` edge waits for approval."""

    source = models.ForeignKey(Memory, models.CASCADE, related_name="edges_out", db_index=False)
    type = models.CharField(max_length=12, choices=EdgeType)
    target = models.ForeignKey(Memory, models.CASCADE, related_name="edges_in")
    created_at = models.DateTimeField(default=timezone.now)
    # When somebody last found that the source still stands, though the target had changed.
    reviewed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "type", "target"], name="edge_is_unique"),
        ]


class Citation(models.Model):
    """The passage of a message that a memory came from. Erasing the memory blanks it."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="citations", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="citations")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "message", "start", "end"], name="citation_is_unique"
            ),
        ]


class DocumentCitation(models.Model):
    """The passage of a document that a memory came from. Both offsets are 0 once it is gone."""

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="document_citations")
    document = models.ForeignKey(Document, models.CASCADE, related_name="citations")
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()


class Signal(models.TextChoices):
    USEFUL = "useful"
    WRONG = "wrong"
    STALE = "stale"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class Feedback(Attributed):
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="feedback")
    # The version that it was about.
    version = models.PositiveIntegerField()
    signal = models.CharField(max_length=12, choices=Signal)
    at = models.DateTimeField(default=timezone.now)


class MemoryPrincipalGrant(Grant, UserObjectPermissionBase):
    content_object = models.ForeignKey(Memory, models.CASCADE, related_name="principal_grants")

    class Meta:
        unique_together = [("user", "content_object")]


class MemoryTeamGrant(Grant, GroupObjectPermissionBase):
    content_object = models.ForeignKey(Memory, models.CASCADE, related_name="team_grants")

    class Meta:
        unique_together = [("group", "content_object")]
