"""The product's own entries and signals for a chat, made with no database. Tuning uses this."""

import sqlite3
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from bench.recall.datasets import Chat, Question
from memory.inference import message_embedder
from memory.models import Conversation, Message
from memory.search.candidates import ROW, CandidateSet, SourceCode
from memory.search.entries import embedded_text, message_entries
from memory.search.query import Query, read_query
from memory.search.query_embedding import embed_query
from memory.search.signals import Evidence, compute_signals


class Cache:
    """Model outputs by their input, so that only the first run needs the models."""

    def __init__(self, file: Path | str) -> None:
        self._database = sqlite3.connect(file, isolation_level=None, timeout=60)
        self._database.execute("PRAGMA synchronous = OFF")
        self._database.execute("CREATE TABLE IF NOT EXISTS output (key TEXT PRIMARY KEY, value)")

    def get(self, key: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        row = self._database.execute("SELECT value FROM output WHERE key = ?", [key]).fetchone()
        if row is None:
            row = [compute().astype(np.float32).tobytes()]
            self._database.execute("INSERT OR REPLACE INTO output VALUES (?, ?)", [key, row[0]])
        return np.frombuffer(row[0], np.float32)


@dataclass(frozen=True)
class Case:
    question: Question
    query: Query
    evidence: Evidence
    # The message behind each candidate, and whether it is one of the right ones.
    messages: list[Message]
    is_right: np.ndarray


def cases_of(chat: Chat, cache: Cache) -> Iterator[Case]:
    embedder = message_embedder()
    name = embedder.name
    messages, rows, term_ids, vectors = {}, [], [], []
    for conversation, message in _messages(chat):
        messages[message.id.bytes] = message
        for entry in message_entries(conversation, message):
            text = embedded_text(message, entry["start"], entry["end"])
            vectors.append(cache.get(f"{name}|{text}", lambda text=text: embedder.embed([text])))
            term_ids.append(entry["term_ids"])
            entry |= {
                "record_id": message.id.bytes,
                "thread_id": conversation.id.bytes,
                "occurred_at": message.at.timestamp(),
                "source": SourceCode.MESSAGE,
                "length": len(entry["term_ids"]) // 4,
            }
            rows.append(tuple(entry.get(column, 0) for column in ROW.names))
    table, matrix = np.array(rows, dtype=ROW), np.array(vectors)
    codes = np.frombuffer(b"".join(term_ids), "<u4")
    for question in chat.questions:
        query = read_query(question.text, datetime.now(UTC).date())
        embedding = embed_query(query.text)
        table["cosine"] = matrix @ embedding.vector
        candidates = CandidateSet.of(table, codes, query.codes)
        evidence = compute_signals(query, candidates, candidates.statistics(), embedding.baseline)
        behind = [messages[record_id] for record_id in evidence.rows["record_id"].tolist()]
        is_right = np.array([message.external_id in question.evidence for message in behind])
        yield Case(question, query, evidence, behind, is_right)


def _messages(chat: Chat) -> Iterator[tuple[Conversation, Message]]:
    for number, turns in enumerate(chat.conversations):
        conversation = Conversation(id=uuid.UUID(int=number))
        for position, turn in enumerate(turns):
            yield (
                conversation,
                Message(
                    position=position,
                    external_id=turn["id"],
                    role=turn["role"],
                    name=turn.get("name", ""),
                    content=turn["content"],
                    at=datetime.fromisoformat(turn["at"]),
                ),
            )
