"""Text to unit vectors, by a local model or an OpenAI-compatible endpoint."""

import functools
import time
from collections.abc import Container, Sequence
from itertools import compress
from pathlib import Path
from typing import Protocol

import numpy as np
import pydantic

from memory.inference import hub, openai_client, runner
from memory.inference.config import setting
from memory.inference.hub import ModelUnavailable
from memory.text.languages import is_english

ALIASES = {"multilingual": hub.MULTILINGUAL}
# `training/alignment.py` fits it. After a change to it, `entries.FOREIGN_VECTORS` must change too.
ALIGNMENT = Path(__file__).with_name("alignment.npy")
# Unrelated texts in other languages are this much more alike, once mapped into MiniLM's space.
FOREIGN_BASELINE = 0.04
URGENT_TIMEOUT_SECONDS = 2.0
BATCH_TIMEOUT_SECONDS = 60.0
FILLER_WEIGHT = 0.1
# How tokenisers other than BERT's mark the start of a word.
WORD_MARKS = "▁Ġ"
COOLDOWN_SECONDS = 15.0
REMOTE_BATCH = 64
REMOTE_CHARACTERS = 4000


class Embedder(Protocol):
    """The methods raise ModelUnavailable and nothing else."""

    @property
    def name(self) -> str:
        """Two vectors may be compared only if their embedders' names are equal."""

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> np.ndarray:
        """A float32 unit vector for each text that is to be stored or compared.

        `urgent` means that a request is waiting, so an endpoint gets a short timeout.
        """

    def embed_query(self, text: str, *, filler: Container[str] = ()) -> np.ndarray:
        """The unit vector of a search query. A local model gives `filler` words less weight."""

    def must_wait(self, text: str) -> bool:
        """Whether this text needs a model that is missing, though other texts do not."""


def unit_length(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)


class LocalEmbedder:
    def __init__(self, model: str, *, wait: bool = False) -> None:
        self.model = model
        self._wait = wait
        # The E5 family was trained with these words in front.
        is_e5 = "e5-" in model.rstrip("/").rpartition("/")[2].lower()
        self._query_prefix, self._text_prefix = ("query: ", "passage: ") if is_e5 else ("", "")

    @property
    def name(self) -> str:
        return hub.fingerprint(self.model)

    @property
    def transformer(self) -> runner.Transformer:
        return runner.load(self.model, wait=self._wait)

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> np.ndarray:
        return self._pooled([self._text_prefix + text for text in texts])

    def embed_query(self, text: str, *, filler: Container[str] = ()) -> np.ndarray:
        transformer = self.transformer
        if not filler or self._query_prefix or _uses_cls_pooling(transformer):
            return self._pooled([self._query_prefix + text])[0]
        pieces, states = transformer.states_by_piece(text)
        self._require_states(states)
        # Filler words still affect the other tokens through attention, but barely enter the mean.
        words = [piece.lstrip(WORD_MARKS).lower() for piece in pieces]
        counts = [word[-1:].isalnum() and word not in filler for word in words]
        return unit_length(np.where(counts, 1, FILLER_WEIGHT) @ states)

    def must_wait(self, text: str) -> bool:
        return False

    def _require_states(self, output: np.ndarray) -> None:
        if output.ndim != 2:
            raise ModelUnavailable(f"The model {self.model} is not an embedding model.")

    def _pooled(self, texts: list[str]) -> np.ndarray:
        transformer = self.transformer
        if not texts:
            return np.zeros((0, transformer.config["hidden_size"]), dtype=np.float32)
        states = transformer.run(texts)
        self._require_states(states[0])
        first_token = _uses_cls_pooling(transformer)
        return unit_length(np.array([each[0] if first_token else each.mean(0) for each in states]))


class RoutingEmbedder(LocalEmbedder):
    """MiniLM for English. Other text gets a multilingual model's vector, mapped to MiniLM's space.

    So all the vectors can be compared, and a wrong guess of language costs little. MiniLM itself
    finds any two texts alike in a language that it cannot read, and so never stands in.
    """

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> np.ndarray:
        english = np.array([is_english(text) for text in texts], dtype=bool)
        if english.all():
            return super().embed(texts)
        foreign = self._aligned(list(compress(texts, ~english)))
        vectors = np.empty((len(texts), foreign.shape[1]), dtype=np.float32)
        vectors[~english] = foreign
        vectors[english] = super().embed(list(compress(texts, english)))
        return vectors

    def embed_query(self, text: str, *, filler: Container[str] = ()) -> np.ndarray:
        if is_english(text):
            return super().embed_query(text, filler=filler)
        return self._aligned([text])[0]

    def must_wait(self, text: str) -> bool:
        if is_english(text):
            return False
        try:
            runner.load(hub.multilingual(), wait=self._wait)
        except ModelUnavailable:
            return True
        return False

    def _aligned(self, texts: list[str]) -> np.ndarray:
        # Russian is mostly written without this letter, so the model knows few words with it.
        plain = [text.replace("ё", "е") for text in texts]
        vectors = LocalEmbedder(hub.multilingual(), wait=self._wait).embed(plain)
        matrix, shift = _alignment()
        if vectors.shape[1] != len(matrix):
            raise ModelUnavailable(f"{hub.multilingual()} is not a copy of {hub.MULTILINGUAL}.")
        # One at a time, since a matrix product may round a row differently beside others.
        return unit_length(np.array([vector @ matrix + shift for vector in vectors]))


@functools.cache
def _alignment() -> tuple[np.ndarray, np.ndarray]:
    rows = np.load(ALIGNMENT).astype(np.float32)
    return rows[:-1], rows[-1]


def _uses_cls_pooling(transformer: runner.Transformer) -> bool:
    return transformer.config.get("pooling", {}).get("pooling_mode_cls_token", False)


class _Embedding(pydantic.BaseModel):
    embedding: list[float]
    # Gemini leaves out an index of 0.
    index: int | None = None


class _EmbeddingsReply(pydantic.BaseModel):
    data: list[_Embedding]


class RemoteEmbedder:
    def __init__(self, model: str, url: str, key: str) -> None:
        self.model = model
        self._client = openai_client.connect(url, key)
        self._cooldown_until = 0.0

    @property
    def name(self) -> str:
        return f"endpoint:{self.model}"

    def embed(self, texts: Sequence[str], *, urgent: bool = False) -> np.ndarray:
        batches = [texts[at : at + REMOTE_BATCH] for at in range(0, len(texts), REMOTE_BATCH)]
        if not batches:
            return np.zeros((0, 0), dtype=np.float32)
        if urgent:
            return np.concatenate([self._request_urgently(batch) for batch in batches])
        return np.concatenate([self._request(batch, BATCH_TIMEOUT_SECONDS) for batch in batches])

    def embed_query(self, text: str, *, filler: Container[str] = ()) -> np.ndarray:
        return self._request_urgently([text])[0]

    def must_wait(self, text: str) -> bool:
        return False

    def _request_urgently(self, texts: Sequence[str]) -> np.ndarray:
        # After a failure, requests go on without the endpoint instead of each waiting for it.
        if time.monotonic() < self._cooldown_until:
            raise ModelUnavailable("The embedding endpoint failed a moment ago.")
        try:
            return self._request(texts, URGENT_TIMEOUT_SECONDS)
        except ModelUnavailable:
            self._cooldown_until = time.monotonic() + COOLDOWN_SECONDS
            raise

    def _request(self, texts: Sequence[str], timeout: float) -> np.ndarray:
        import openai

        try:
            reply = self._client.embeddings.with_raw_response.create(
                model=self.model,
                input=[text[:REMOTE_CHARACTERS].strip() or "." for text in texts],
                encoding_format="float",
                timeout=timeout,
            )
            # The SDK does not validate replies.
            rows = _EmbeddingsReply.model_validate_json(reply.http_response.content).data
            rows.sort(key=lambda row: row.index or 0)
            vectors = np.array([row.embedding for row in rows], dtype=np.float32)
        except (openai.OpenAIError, ValueError) as error:
            # Only the type: an endpoint's message may quote the text that it was sent.
            cause = type(error).__name__
            raise ModelUnavailable(f"The embedding endpoint failed: {cause}.") from None
        well_formed = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size > 0
        if not well_formed or not np.isfinite(vectors).all():
            raise ModelUnavailable("The embedding endpoint's reply holds no usable vectors.")
        return unit_length(vectors)


def get_embedder() -> Embedder:
    """The embedder that the settings choose."""
    return _embedder_for(
        setting("TEAMLORE_EMBEDDER", "default"),
        setting("TEAMLORE_EMBEDDER_URL"),
        setting("TEAMLORE_EMBEDDER_KEY"),
    )


def message_embedder() -> Embedder:
    """For messages. Its vectors are in the space of `get_embedder()`, and go under that name.

    The default is MiniLM, fine-tuned to embed a message near the questions that it answers.
    """
    embedder = get_embedder()
    is_default = isinstance(embedder, RoutingEmbedder)
    return RoutingEmbedder(f"messages:{english_embedder().model}") if is_default else embedder


def default_embedder(*, wait: bool = False) -> LocalEmbedder:
    """MiniLM's space whatever the settings say, for the thresholds that were chosen in it."""
    return RoutingEmbedder(english_embedder().model, wait=wait)


def english_embedder(*, wait: bool = False) -> LocalEmbedder:
    """MiniLM for any text, for the classifiers that were trained on it."""
    return LocalEmbedder(setting("TEAMLORE_BASE_MODEL", hub.MINILM), wait=wait)


def rule_finder(*, wait: bool = False) -> LocalEmbedder:
    """MiniLM, fine-tuned to embed an action near the rules that apply to it."""
    return RoutingEmbedder(f"finder:{default_embedder().model}", wait=wait)


@functools.lru_cache(maxsize=4)
def _embedder_for(model: str, url: str, key: str) -> Embedder:
    if url:
        return RemoteEmbedder(model, url, key)
    return default_embedder() if model == "default" else LocalEmbedder(ALIASES.get(model, model))
