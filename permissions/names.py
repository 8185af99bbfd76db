"""Slugs, labels such as `project:billing`, and ids, as callers write them."""

import re
from uuid import UUID

from lorecore.errors import Invalid

SLUG = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}", re.ASCII)


def check_slug(slug: str, *, field: str = "slug") -> str:
    if not SLUG.fullmatch(slug):
        raise Invalid(
            f"{field}: use 1 to 64 lower-case letters, digits, '-', '_' or '.', "
            "starting with a letter or a digit."
        )
    return slug


def split_scope(label: str) -> tuple[str, str]:
    if label == "org":
        return "org", ""
    return _split(label, ("project", "person", "agent"), "scope: write org, ")


def split_principal(label: str) -> tuple[str, str]:
    return _split(label, ("person", "agent", "team"), "principal: write ")


def as_ids(value: UUID | str) -> list[UUID]:
    """Ids are opaque, so one that is malformed is merely absent: it matches no row."""
    try:
        return [value if isinstance(value, UUID) else UUID(value)]
    except ValueError:
        return []


def _split(label: str, kinds: tuple[str, str, str], advice: str) -> tuple[str, str]:
    kind, _, slug = label.partition(":")
    if kind not in kinds or not slug or not slug.isprintable():
        forms = "{}:NAME, {}:NAME or {}:NAME".format(*kinds)
        raise Invalid(f"{advice}{forms}, not {label[:80]!a}.")
    return kind, slug
