"""Where in a repository an imported memory is written. It is kept in the memory's `provenance`."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from django.db.models import Q

from memory.models.memories import Memory

# The coding tools that load instruction files by themselves.
TOOLS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode")


def loaded_by(tool: str, scope_ids: Collection[UUID]) -> Q:
    """Matches the memories of these scopes that `tool` reads from the repository by itself."""
    return Q(provenance__contains={"loaded_by": [tool]}, scope_id__in=scope_ids)


def is_loaded_by(tool: str | None, scope_ids: Collection[UUID], memory: Memory) -> bool:
    return memory.scope_id in scope_ids and tool in memory.provenance.get("loaded_by", ())


def as_edited(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """An edited memory no longer says what its file says, so no tool has it already."""
    return {**provenance, "edited": True, "loaded_by": []}
