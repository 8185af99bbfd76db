"""Entities are names on memories, not rows of their own."""

from collections.abc import Mapping, Sequence

from memory.text.normalising import normalised


def entity_key(name: str) -> str:
    """Names that differ only in case, accents or spacing are one entity."""
    letters = normalised("NFKD", name.casefold())
    bare = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return " ".join(normalised("NFC", bare).split())


def entity_names(entities: Sequence[str], relation: Mapping[str, str] | None) -> list[str]:
    ends = [relation["subject"], relation["object"]] if relation else []
    return [*entities, *ends]


def entity_keys(entities: Sequence[str], relation: Mapping[str, str] | None) -> list[str]:
    return sorted({entity_key(name) for name in entity_names(entities, relation)} - {""})
