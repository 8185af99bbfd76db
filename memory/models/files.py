"""Where in a repository an imported memory is written. It is kept in the memory's `provenance`."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q

from memory.models.memories import Memory

# The coding tools that load instruction files by themselves.
TOOLS = ("claude-code", "codex", "copilot", "cursor", "gemini", "opencode")


class Loader(NamedTuple):
    """A coding tool, which reads the instruction files of the repository that it works in."""

    tool: str
    # With none named, it is taken to read those of every repository in the scopes.
    repository: str
    scope_ids: Collection[UUID]

    @property
    def provenance(self) -> dict[str, Any]:
        """What the provenance of a memory that it reads contains."""
        loaded = {"loaded_by": [self.tool]}
        in_repository = {"files": [{"repository": self.repository, **loaded}]}
        return loaded | in_repository if self.repository else loaded

    @property
    def loaded(self) -> Q:
        return Q(provenance__contains=self.provenance, scope_id__in=self.scope_ids)

    def has_loaded(self, memory: Memory) -> bool:
        is_in_repository = not self.repository or any(
            file["repository"] == self.repository and self.tool in file["loaded_by"]
            for file in memory.provenance.get("files", ())
        )
        is_its_own = self.tool in memory.provenance.get("loaded_by", ())
        return memory.scope_id in self.scope_ids and is_its_own and is_in_repository


def as_edited(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """An edited memory no longer says what its file says, so no tool has it already."""
    return {**provenance, "edited": True, "loaded_by": []}
