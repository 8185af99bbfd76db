"""Run a prepared transformer on the CPU.

Texts are never batched. Int8 activations share one scale across a batch, so a text's result would
depend on the other texts, including ones hidden from the caller. On a CPU a batch is no faster
anyway, so texts are spread over threads instead.
"""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from memory.inference import hub, integrity, prepacking, unigram_tables
from memory.inference.config import model_threads
from memory.inference.hub import ModelUnavailable
from memory.inference.unigram import UnigramTokenizer

Input = str | tuple[str, str]
# No tokeniser averages more, so a huge text can be cut by length before it is tokenised.
CHARACTERS_PER_TOKEN = 16
MIN_INPUTS_FOR_THREADS = 4
# The parts of tokenizer.json that decide token ids. Each call sets its own truncation and padding.
VOCABULARY_KEYS = ("model", "normalizer", "added_tokens", "post_processor")

_loaded: dict[tuple[str, Path], "Transformer"] = {}
_tokenizers: dict[str, Any] = {}
_loading_lock = threading.Lock()


def _tokenizer(folder: Path, config: dict[str, Any]) -> Any:
    """Models with the same vocabulary share one, since each takes 8 MB or more."""
    if unigram_tables.are_for(config):
        tables = unigram_tables.load(folder)
        if tables.digest not in _tokenizers:
            _tokenizers[tables.digest] = UnigramTokenizer(tables)
        return _tokenizers[tables.digest]
    # Imported here so that a process that runs no model does not load the library.
    from tokenizers import Tokenizer

    file = folder / "tokenizer.json"
    spec = json.loads(file.read_bytes())
    parts = [config.get("model_type"), *(spec.get(name) for name in VOCABULARY_KEYS)]
    key = hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    if key not in _tokenizers:
        _tokenizers[key] = Tokenizer.from_file(file).compile()
    return _tokenizers[key]


class Transformer:
    """A tokeniser and its graph. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self.tokenizer = _tokenizer(folder, self.config)
        self._session = prepacking.open_session(folder)
        self._input_names = [each.name for each in self._session.get_inputs()]

    @property
    def labels(self) -> list[str]:
        """A classifier's labels, in the order of its logits."""
        names = self.config.get("id2label", {})
        return [names[number] for number in sorted(names, key=int)]

    def run(
        self,
        inputs: Sequence[Input],
        *,
        max_tokens: int = 256,
        adapter: Mapping[str, np.ndarray] | None = None,
    ) -> list[np.ndarray]:
        """For each text or pair: an encoder's states [tokens, width], or a classifier's logits.

        `adapter` holds the low-rank matrices, for a graph that takes them as inputs.
        """

        def run_one(item: Input) -> np.ndarray:
            return self._run_encoded(self._encode(item, max_tokens), adapter or {})

        if len(inputs) < MIN_INPUTS_FOR_THREADS or model_threads() == 1:
            return list(map(run_one, inputs))
        with ThreadPoolExecutor(model_threads()) as pool:
            return list(pool.map(run_one, inputs))

    def token_ids(self, text: str) -> list[int]:
        """Without special tokens, for a caller that builds the input of `run_tokens` itself."""
        text = text.encode("utf-8", "replace").decode()
        encoding = self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True)
        return list(encoding.ids)

    def run_tokens(self, ids: Sequence[int]) -> np.ndarray:
        return self._run_graph({"input_ids": ids}, {})

    def states_by_piece(self, text: str, *, max_tokens: int = 256) -> tuple[list[str], np.ndarray]:
        """One text's tokens, and the encoder's state for each."""
        encoding = self._encode(text, max_tokens)
        states = self._run_encoded(encoding, {})
        return self.tokenizer.decode_tokens(encoding), states

    def _encode(self, item: Input, max_tokens: int) -> Any:
        from tokenizers import Truncation

        max_tokens = min(max_tokens, self.config.get("max_position_embeddings", 512) - 2)
        longest = max_tokens * CHARACTERS_PER_TOKEN
        parts = [item] if isinstance(item, str) else item
        parts = [part[:longest].encode("utf-8", "replace").decode() for part in parts]
        return self.tokenizer.encode(
            parts[0] if len(parts) == 1 else parts,
            # A special token such as [SEP] in a user's text is encoded as ordinary text.
            encode_special_tokens=True,
            padding=None,
            truncation=Truncation(max_tokens),
        )

    def _run_encoded(self, encoding: Any, adapter: Mapping[str, np.ndarray]) -> np.ndarray:
        columns = {
            "input_ids": encoding.ids,
            "token_type_ids": encoding.type_ids,
            "attention_mask": encoding.attention_mask,
        }
        return self._run_graph(columns, adapter)

    def _run_graph(
        self, columns: Mapping[str, Sequence[int]], adapter: Mapping[str, np.ndarray]
    ) -> np.ndarray:
        names = columns.keys() & self._input_names
        feed = {**{name: np.array([columns[name]], dtype=np.int64) for name in names}, **adapter}
        try:
            return self._session.run(None, feed)[0][0]
        except Exception as error:  # onnxruntime's errors have no public class or common base.
            raise ModelUnavailable(f"A model failed to run: {type(error).__name__}") from error


def load(model: str, *, wait: bool = False) -> Transformer:
    """The process's single instance of a model.

    One that is not downloaded yet raises ModelUnavailable at once and is fetched in the
    background, so no request waits for a download. Scripts pass `wait` to block instead.
    """
    folder = hub.cached_folder(model)
    if (model, folder) in _loaded:
        return _loaded[model, folder]
    if wait:
        hub.prepare(model)
    elif not hub.is_ready(model):
        hub.prepare_in_background(model)
        raise ModelUnavailable(f"The model {model} is not downloaded yet.")
    try:
        return _load_once(model, folder)
    except ModelUnavailable:
        if not wait:
            hub.prepare_in_background(model)
            raise
    hub.prepare(model, is_damaged=integrity.may_be_damaged)
    return _load_once(model, folder)


def _load_once(model: str, folder: Path) -> Transformer:
    with _loading_lock:
        if (model, folder) not in _loaded:
            try:
                _loaded[model, folder] = Transformer(folder)
            except (OSError, ValueError) as error:
                raise ModelUnavailable(f"The model in {folder} cannot be loaded.") from error
    return _loaded[model, folder]
