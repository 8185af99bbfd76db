"""What the index holds for a memory, a message and a document. Nothing here reads the database."""

import hashlib
import struct
import zlib
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any
from uuid import UUID

from memory import queues
from memory.inference import get_embedder, message_embedder
from memory.models import Conversation, Document, DocumentFormat, Memory, Message, MessageRole
from memory.search.passages import passages, without_markup
from memory.search.stems import passage_stems
from memory.search.terms import term_code, terms
from memory.search.traits import content_traits, traits_of
from memory.text.languages import is_english
from memory.text.sections import SEPARATOR

MESSAGE = "message"
DOCUMENT = "document"
SAMPLE_BUCKETS = 32768
LONGEST_HEADING = 80
# Far above any real memory's labels, and far below the most that a tsvector holds.
MOST_LABEL_TERMS = 2000
# Part of the digest of a passage that is not English. Change it when such vectors are made in a
# new way: `reindex` then drops them, and keeps the English ones.
FOREIGN_VECTORS = b"aligned 2 "
MIRRORED_FROM_MEMORY = (
    *("scope_id", "kind", "status", "published", "restricted", "author_id", "acting_for_id"),
    *("subject", "occurred_at", "valid_from", "valid_until", "ended_at"),
)
MIRRORED_FROM_CONVERSATION = ("scope_id", "subject", "shared", "person_id", "autonomous_agent_id")

Record = Memory | Message | Document
# The columns of an IndexEntry. Those left out take their defaults.
Entry = dict[str, Any]


def memory_entries(memory: Memory) -> list[Entry]:
    """The text comes first and alone, so that its vector is that of the statement itself."""
    whole = searched_text(memory)
    spans = passages(memory.text)
    details = len(memory.text) + 1
    if whole[details:].strip():
        spans += [(details + start, details + end) for start, end in passages(whole[details:])]
    labels = [
        *(memory.key, memory.topic, *memory.entities, *memory.tags, *memory.paths),
        *map(str, (memory.relation or {}).values()),
        *(memory.reason, *memory.alternatives),
    ]
    shared = {name: getattr(memory, name) for name in MIRRORED_FROM_MEMORY}
    shared |= {
        "thread_id": memory.id,
        "bulk": memory.bulk,
        "parts": len(spans),
        "traits": int(content_traits(memory.text)),
    }
    first = _passage(memory, whole, spans[0], labels, map(entity_term, memory.entity_keys))
    rest = [_passage(memory, whole, span) for span in spans[1:]]
    return [shared | entry | {"part": part} for part, entry in enumerate([first, *rest])]


def message_entries(conversation: Conversation, message: Message) -> list[Entry]:
    if not message.content.strip():
        return []
    spans = [span for span in passages(message.content) if message.content[slice(*span)].strip()]
    speaker = _speaker(conversation, message)
    shared = {name: getattr(conversation, name) for name in MIRRORED_FROM_CONVERSATION} | {
        "kind": MESSAGE,
        "thread_id": conversation.id,
        "position": message.position,
        "bulk": message.bulk,
        "parts": len(spans),
        "occurred_at": message.at,
        "speaker": speaker,
        "traits": int(traits_of(message.role, message.content)),
    }
    extra_terms = [speaker] if speaker else []
    return [
        shared | _passage(message, message.content, span, (), extra_terms) | {"part": part}
        for part, span in enumerate(spans)
    ]


def document_entries(document: Document) -> list[Entry]:
    shared = {
        "kind": DOCUMENT,
        "scope_id": document.scope_id,
        "subject": document.subject,
        # Like a shared conversation, it is for all who read its scope.
        "shared": True,
        "thread_id": document.id,
        "occurred_at": document.updated_at,
    }
    text, edges = document.text, [0, *document.section_starts, len(document.text)]
    # No passage runs over the end of a page or a section.
    spans = [
        (edge + start, edge + end)
        for edge, following in pairwise(edges)
        for start, end in passages(text[edge:following])
        if text[edge + start : edge + end].strip()
    ]
    shared["bulk"] = len(spans) > queues.MOST_LIVE
    return [
        shared
        | _passage(document, document.text, span, _labels(document, position, span[0]))
        | {"position": position, "traits": int(content_traits(document.text[slice(*span)]))}
        for position, span in enumerate(spans)
    ]


def _labels(document: Document, position: int, start: int) -> list[str]:
    """The title finds the first passage, and a heading finds each passage directly under it."""
    labels = [] if position else [document.title]
    if document.format != DocumentFormat.PDF and (section := document.section_at(start)):
        labels.append(section.rpartition(SEPARATOR)[2])
    return labels


def searched_text(record: Record) -> str:
    """The text that an entry's `start` and `end` point into."""
    if isinstance(record, Memory):
        parts = [record.reason, *record.alternatives, record.body]
        return "\n".join([record.text, *filter(None, parts)])
    return record.content if isinstance(record, Message) else record.text


def embedded_text(record: Record, start: int, end: int) -> str:
    """A passage as the models read it, headed by its speaker's name or its document's title."""
    passage = searched_text(record)[start:end]
    if isinstance(record, Memory):
        return passage
    passage = without_markup(passage)
    heading = record.name if isinstance(record, Message) else record.title
    return f"{heading[:LONGEST_HEADING]}: {passage}" if heading else passage


def entity_term(key: str) -> int:
    return term_code(f"entity {key}")


def scope_term(scope_id: UUID, subject: str = "") -> int:
    return term_code(f"scope {scope_id}{subject}")


def lexeme(code: int) -> str:
    return f"{code:x}"


def _passage(
    record: Record,
    whole: str,
    span: tuple[int, int],
    labels: Sequence[str] = (),
    extra_terms: Iterable[int] = (),
) -> Entry:
    start, end = span
    # "To be or not to be" has nothing but stop words, and must still be found.
    found = terms(whole[start:end]) or terms(whole[start:end], keep_stop_words=True)
    found += passage_stems(whole[start:end])
    if labelled := "\n".join(labels).strip():
        named = terms(labelled) + passage_stems(labelled)
        found += sorted(set(named[:MOST_LABEL_TERMS]) - set(found))
    codes = [term_code(term) for term in found]
    embedded = embedded_text(record, start, end)
    text = _made_by(record, embedded) + embedded.encode("utf-8", "replace")
    return {
        "record_id": record.id,
        "start": start,
        "end": end,
        "sample_bucket": zlib.crc32(b"%d" % start, zlib.crc32(record.id.bytes)) % SAMPLE_BUCKETS,
        "term_ids": struct.pack(f"<{len(codes)}I", *codes),
        "terms": {*codes, *extra_terms},
        "digest": int.from_bytes(hashlib.sha256(text).digest()[:8], signed=True),
    }


def _made_by(record: Record, text: str) -> bytes:
    """Part of the digest, so that `reindex` drops the vectors that another model would now make."""
    if not is_english(text):
        return FOREIGN_VECTORS
    if isinstance(record, Message) and (embedder := message_embedder()) is not get_embedder():
        return embedder.name.encode()
    return b""


def _speaker(conversation: Conversation, message: Message) -> int:
    """The code of the speaker's first name, or 0."""
    if message.role not in (MessageRole.USER, MessageRole.ASSISTANT):
        return 0
    name = message.name
    if not name and conversation.shared and message.role == MessageRole.USER:
        name = conversation.person.slug
    # A CJK name starts with single characters, which are too common to be a cue.
    words = [term for term in terms(name) if len(term) > 1]
    return term_code(words[0]) if words else 0
