"""One memory as one file: its fields as front matter, then its text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from teamlore_client import front_matter
from teamlore_client.sync.entries import (
    STAMP_WIDTH,
    Entry,
    Values,
    as_saved,
    hide_comments,
    show_comments,
    stamp_of,
)

FIELDS = (
    "kind",
    "key",
    "reason",
    "alternatives",
    "topic",
    "tags",
    "entities",
    "relation",
    "pinned",
    "verbatim",
    "importance",
    "confidence",
    "occurred_at",
    "valid_from",
    "valid_until",
    "due_at",
    "body",
    "paths",
)
# The order of the stamp, after the text. The first release's stamps end with the metadata.
_STAMPED = (*FIELDS[:-1], "metadata", "paths")
_LISTS = ("alternatives", "tags", "entities", "paths")
_STRINGS = ("key", "reason", "topic", "body")
_RESERVED = {*FIELDS, "id", "metadata", "teamlore"}
_ID = re.compile(r"[\w-]{8,64}")
_END = "<!-- end -->"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)


class _Dumper(yaml.SafeDumper):
    yaml_implicit_resolvers = front_matter.Loader.yaml_implicit_resolvers

    def ignore_aliases(self, data: object) -> bool:
        return True


def _string(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    is_plain = text.replace("\n", "").isprintable()
    style = ("|" if "\n" in text.strip() == text else None) if is_plain else '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _string)


def values_of(memory: Mapping[str, Any]) -> Values:
    """Return the values that a memory's file holds, with None for empty ones."""
    fields = {name: memory.get(name) for name in _STAMPED}
    filled = {name: value if _is_filled(value) else None for name, value in fields.items()}
    return {"text": show_comments(as_saved(memory["text"])), **filled}


def _is_filled(value: object) -> bool:
    return bool(value) or type(value) in (int, float)


def render(
    memory: Mapping[str, Any], *, project: str, causes: list[str], database: str = ""
) -> str:
    values = values_of(memory)
    front = {"id": memory["id"]} | {n: values[n] for n in FIELDS if values[n] is not None}
    # A person's own front matter is kept as metadata, and comes back where they put it.
    metadata = dict(sorted(memory["metadata"].items()))
    front |= {name: value for name, value in metadata.items() if name not in _RESERVED}
    if clashing := {name: value for name, value in metadata.items() if name in _RESERVED}:
        front["metadata"] = clashing
    ours = {"author": memory["author"], "url": memory["url"], "caused_by": causes}
    ours |= {"project": project, "database": database, "stamp": stamp_of(values)}
    front["teamlore"] = {name: value for name, value in ours.items() if value}
    text = yaml.dump(front, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return f"---\n{text}---\n\n{hide_comments(values['text'])}\n\n{_END}\n"


def parse(path: Path, text: str) -> Entry:
    """Raises ValueError, with the cause, for a file that cannot be understood."""
    front, body = _split(text)
    ours = front.pop("teamlore", None)
    ours = ours if isinstance(ours, dict) else {}
    id = str(front.pop("id")) if ours and "id" in front else None
    if id is not None and not _ID.fullmatch(id):
        raise ValueError("the id in the front matter is not a memory's id")
    stamp = str(ours.get("stamp", ""))
    # In a file of the first release, `paths` is the person's own key, and so is metadata.
    known = FIELDS[:-1] if len(stamp) == STAMP_WIDTH * len(_STAMPED) else FIELDS
    fields = {name: _typed(name, front.pop(name)) for name in known if name in front}
    nested = front.pop("metadata") if isinstance(front.get("metadata"), dict) else {}
    words = body.replace(f"\n\n{_END}\n", "\n").replace(_END, "")
    values = values_of({**fields, "metadata": front | nested, "text": words})
    if not values["text"]:
        raise ValueError("there is no text below the front matter")
    causes = ours.get("caused_by")
    return Entry(
        path,
        values,
        id=id,
        stamp=stamp,
        project=str(ours["project"]) if "project" in ours else None,
        database=str(ours.get("database", "")),
        is_file=True,
        may_be_cut=_END not in body,
        caused_by=[str(cause) for cause in causes] if isinstance(causes, list) else [],
    )


def is_start_of(text: str | None, whole: str) -> bool:
    """Whether a file that held `whole` could have been cut off to leave `text`."""
    return text is not None and f"{whole}\n\n{_END}".startswith(text)


def id_in(text: str) -> str | None:
    """Return the memory's id, even from a file that is too damaged to parse."""
    found = re.search(r"^id: *['\"]?([\w-]+)", text, re.MULTILINE)
    return found[1] if found else None


def _split(text: str) -> tuple[dict, str]:
    if not text.lstrip().startswith("---") and text.strip("-\n "):
        if re.search(r"^teamlore:\n", text, re.MULTILINE):
            raise ValueError("the front matter has no opening ---")
        return {}, text
    found = _FRONT_MATTER.match(text)
    if not found:
        raise ValueError("the front matter has no closing ---")
    front = front_matter.load(found[1]) or {}
    if not isinstance(front, dict):
        raise ValueError("the front matter is not a list of `name: value`")
    return front, text[found.end() :]


def _typed(name: str, value: Any) -> Any:
    """Coerce loosely typed values, such as `tags: a, b` and `key: 2026`."""
    if name in _LISTS and isinstance(value, str):
        # A comma may belong to an alternative, or to a glob such as `*.{ts,tsx}`.
        is_one = name == "alternatives" or (name == "paths" and "{" in value)
        value = [value] if is_one else [part.strip() for part in value.split(",")]
    if name in _LISTS and type(value) in (int, float):
        value = [value]
    if name in _LISTS and isinstance(value, list):
        return [str(item) for item in value]
    if name in _LISTS and value:
        raise ValueError(f"`{name}` in the front matter is not a list")
    return str(value) if name in _STRINGS and type(value) in (int, float) else value
