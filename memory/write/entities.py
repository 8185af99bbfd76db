"""A memory's entities are found in its text, unless a person or a caller has set them."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from memory.kinds import SUMMARY_KINDS
from memory.models import Memory
from memory.text.names import names_in
from memory.write.journal import assign


def found_in(memory: Memory) -> list[str]:
    """None for another program's record, or for one that upkeep makes out of other memories."""
    is_generated = memory.kind in SUMMARY_KINDS or "form" in memory.provenance
    return [] if memory.verbatim or is_generated else list(names_in(memory.text))


def were_given(entities: list[str], provenance: Mapping[str, Any]) -> bool:
    """Of a new memory's. What one of capture's readers named was found too."""
    return bool(entities) and "extractor" not in provenance


def of_new(memory: Memory, *, given: bool | None = None) -> dict[str, Any]:
    """Its two columns. Pass `given` if it is known, as it is from an export."""
    if given is None:
        given = were_given(memory.entities, memory.provenance)
    entities = memory.entities if given or memory.entities else found_in(memory)
    return {"entities": entities, "entities_given": given}


def after_edit(memory: Memory, changes: Mapping[str, Any], *, are_named: bool) -> dict[str, Any]:
    """Naming them in an edit sets them, even to what they were or to none."""
    if are_named:
        return {"entities_given": True}
    if memory.entities_given or "text" not in changes:
        return {}
    return {"entities": found_in(assign(copy(memory), dict(changes)))}


def after_revert(reverted: Memory, changes: Mapping[str, Any]) -> dict[str, Any]:
    """History does not say who set them, so they count as found if the text gives just these."""
    if "entities" not in changes:
        return {}
    is_given = reverted.entities not in ([], found_in(reverted))
    return of_new(reverted, given=is_given and were_given(reverted.entities, reverted.provenance))


def after_repeat(original: Memory, repeat: Memory) -> dict[str, Any]:
    """Those that a repeat gives are added to given ones, and replace found ones."""
    if not repeat.entities_given or set(repeat.entities) <= set(original.entities):
        return {}
    kept = original.entities if original.entities_given else []
    return {"entities": list(dict.fromkeys([*kept, *repeat.entities])), "entities_given": True}
