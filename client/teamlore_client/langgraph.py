"""A LangGraph store that keeps its items in a Teamlore scope."""

import asyncio
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import chain, islice
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    get_text_at_path,
    validate_op_namespace,
)

from teamlore_client import Conflict, Forbidden, NotConfigured, Teamlore
from teamlore_client.transcripts import digest

Namespace = tuple[str, ...]
Stored = Mapping[str, Any]
_LABEL = "langgraph"
_MAX_RANKED = 200
_MAX_TEXT_LENGTH = 50_000
_ATTEMPTS = 20
_RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


class TeamloreStore(BaseStore):
    """Each item is a verbatim memory: never merged, summarised or decayed."""

    def __init__(
        self,
        lore: Teamlore | None = None,
        *,
        scope: str | None = None,
        fields: Sequence[str] | None = None,
    ) -> None:
        """`fields` are the paths in a value that searches read. By default, all of it."""
        self._lore = lore or Teamlore()
        self._fields = fields
        self._scope = scope or self._lore.me().get("default_scope") or ""
        if not self._scope:
            raise NotConfigured("Name the store's scope, since this token has no default one.")

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        # As in LangGraph's own stores, a batch's reads do not see its writes.
        results = [self._read(op) for op in ops]
        for op in {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}.values():
            self._write(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            stored = self._find(op)
            return Item(**_item_fields(stored[0])) if stored else None
        if isinstance(op, SearchOp):
            return list(islice(self._search(op), op.offset, op.offset + op.limit))
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        return None

    def _write(self, op: PutOp) -> None:
        if op.value is None:
            for stored in self._find(op):
                self._lore.forget(stored["id"])
            return
        text = self._searched_text(op, op.value)
        metadata = {"key": op.key, "value": op.value}
        for _ in range(_ATTEMPTS):
            if not (current := self._find(op)):
                self._create(op, text, metadata)
                return
            # The last put wins, so retry after a concurrent edit.
            with suppress(Conflict):
                id, version = current[0]["id"], current[0]["version"]
                self._lore.revise(id, version=version, text=text, metadata=metadata)
                return
        raise Conflict(f"Other writers changed {op.key!r} during each of {_ATTEMPTS} attempts.")

    def _create(self, op: PutOp, text: str, metadata: dict) -> None:
        written = self._lore.remember(
            text,
            scope=self._scope,
            key=_memory_key(op),
            labels=_labels(op.namespace),
            metadata=metadata,
            verbatim=True,
        )
        if written["outcome"] == "proposed":
            raise Forbidden(f"A store needs the writer role on {self._scope}; this is a proposal.")

    def _searched_text(self, op: PutOp, value: Mapping[str, Any]) -> str:
        paths = self._fields if op.index is None else op.index or []
        texts = (
            _words(value)
            if paths is None
            else [text for path in paths for text in get_text_at_path(value, path)]
        )
        text = "\n".join(texts).replace("\0", "")[:_MAX_TEXT_LENGTH].strip()
        return text or "/".join([*op.namespace, op.key])[:_MAX_TEXT_LENGTH]

    def _find(self, op: GetOp | PutOp) -> list[Stored]:
        """Newest first. There are two only after a race between writers of different authority."""
        return list(self._own(self._lore.memories(scope=self._scope, key=_memory_key(op))))

    def _under(self, prefix: Namespace) -> Iterator[Stored]:
        return self._own(self._lore.memories(scope=self._scope, labels=_labels(prefix)))

    def _own(self, memories: Iterable[Stored]) -> Iterator[Stored]:
        """Leave out linked projects' items, which are readable but belong to their own stores."""
        return (m for m in memories if m["scope"] == self._scope and "value" in m["metadata"])

    def _search(self, op: SearchOp) -> Iterator[SearchItem]:
        ranked: Iterable[Stored] = []
        if op.query and op.query.strip():
            labels = _labels(op.namespace_prefix)
            reply = self._lore.recall(
                op.query,
                scopes=[self._scope],
                sources=["memory"],
                labels=labels,
                limit=_MAX_RANKED,
                notices=False,
            )
            ranked = self._own(reply["results"])
        seen = set()
        # Unmatched items follow without a score, like unindexed items in LangGraph's own stores.
        for stored in chain(ranked, self._under(op.namespace_prefix)):
            if stored["key"] not in seen and _satisfies(
                stored["metadata"]["value"], op.filter or {}
            ):
                yield SearchItem(**_item_fields(stored), score=stored.get("score"))
            seen.add(stored["key"])

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((tuple(c.path) for c in conditions if c.match_type == "prefix"), ())
        fixed = prefix[: prefix.index("*")] if "*" in prefix else prefix
        found = {
            namespace[: op.max_depth]
            for namespace in map(_namespace_of, self._under(fixed))
            if all(_matches(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]


def _memory_key(op: GetOp | PutOp) -> str:
    return f"{_LABEL}/{digest(op.namespace, op.key)}"


def _labels(namespace: Namespace) -> dict[str, str]:
    """One label per namespace level, so that filtering by labels matches a prefix."""
    return {_LABEL: "item"} | {f"{_LABEL}.{level}": name for level, name in enumerate(namespace)}


def _namespace_of(stored: Stored) -> Namespace:
    labels = stored["labels"]
    names = (f"{_LABEL}.{level}" for level in range(len(labels)))
    return tuple(labels[name] for name in names if name in labels)


def _item_fields(stored: Stored) -> dict[str, Any]:
    return {
        "namespace": _namespace_of(stored),
        "key": stored["metadata"]["key"],
        "value": stored["metadata"]["value"],
        "created_at": datetime.fromisoformat(stored["created_at"]),
        "updated_at": datetime.fromisoformat(stored["updated_at"]),
    }


def _words(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _words(item, str(key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _words(item, name)
    elif value is not None:
        yield f"{name}: {value}"


def _matches(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    if len(namespace) < size:
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - size
    pairs = zip(condition.path, namespace[start:], strict=False)
    return all(wanted in ("*", name) for wanted, name in pairs)


def _satisfies(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        is_alike = isinstance(value, list) and len(value) == len(wanted)
        return is_alike and all(map(_satisfies, value, wanted))
    if not isinstance(wanted, dict):
        return value == wanted
    if any(name.startswith("$") for name in wanted):
        return all(_compares(value, name, operand) for name, operand in wanted.items())
    return isinstance(value, dict) and all(_satisfies(value.get(n), w) for n, w in wanted.items())


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return (value == operand) == (name == "$eq")
    if name not in _RANGES:
        raise ValueError(f"Unsupported operator: {name}")
    bound = float(operand)
    try:
        return _RANGES[name](float(value), bound)
    except (TypeError, ValueError):
        return False
