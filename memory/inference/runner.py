"""Run a prepared transformer on the CPU.

Each text runs alone, never padded into a batch. Int8 activations share one scale for a whole
batch, so a text's result would depend on its neighbours, hidden ones included; and on a CPU a
batch is no faster. Threads take different texts instead.
"""

import hashlib
import json
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from memory.inference import hub, integrity, packing
from memory.inference.config import model_threads
from memory.inference.hub import ModelUnavailable
from memory.inference.unigram import UnigramTokenizer

Input = str | tuple[str, str]
# No tokeniser averages more, so the rest of a huge text need not be read to be dropped.
CHARACTERS_PER_TOKEN = 16
FEWEST_FOR_THREADS = 4
# These tell one vocabulary from another. Each call sets its own length and padding.
SHAPING_TOKENS = ("model", "normalizer", "added_tokens", "post_processor")

_loaded: dict[tuple[str, Path], "Transformer"] = {}
_tokenizers: dict[bytes, Any] = {}
_loading_lock = threading.Lock()


def _tokenizer(file: Path, model_type: str | None) -> Any:
    """Models with the same vocabulary share one, since each takes 8 MB or more."""
    # Imported here so that a process that runs no model does not carry the library.
    from tokenizers import Tokenizer

    described = json.loads(file.read_bytes())
    parts = [model_type, *(described.get(name) for name in SHAPING_TOKENS)]
    key = hashlib.sha256(json.dumps(parts).encode()).digest()
    if key not in _tokenizers:
        is_deberta = model_type == "deberta-v2"
        made = UnigramTokenizer(file) if is_deberta else Tokenizer.from_file(file).compile()
        _tokenizers[key] = made
    return _tokenizers[key]


class Transformer:
    """A tokeniser and its graph. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self.tokenizer = _tokenizer(folder / "tokenizer.json", self.config.get("model_type"))
        self._session = packing.open_session(folder)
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

        `adapter` holds the further inputs of a graph that takes some.
        """

        def run_one(item: Input) -> np.ndarray:
            return self._run_encoded(self._encode(item, max_tokens), adapter or {})

        if len(inputs) < FEWEST_FOR_THREADS or model_threads() == 1:
            return list(map(run_one, inputs))
        with ThreadPoolExecutor(model_threads()) as pool:
            return list(pool.map(run_one, inputs))

    def token_ids(self, text: str) -> list[int]:
        """With no marker at either end, for a caller who lays out the input for `run_tokens`."""
        text = text.encode("utf-8", "replace").decode()
        encoding = self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True)
        return list(encoding.ids)

    def run_tokens(self, ids: Sequence[int]) -> np.ndarray:
        return self._run_graph({"input_ids": ids}, {})

    def states_by_piece(self, text: str, *, max_tokens: int = 256) -> tuple[list[str], np.ndarray]:
        """What `run` gives for one text, and the token behind each of its states."""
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
            # A marker such as [SEP] in a user's text is only text.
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
        names = [name for name in self._input_names if name not in adapter]
        try:
            feed = {name: np.array([columns[name]], dtype=np.int64) for name in names}
            return self._session.run(None, {**feed, **adapter})[0][0]
        except Exception as error:
            raise ModelUnavailable(f"A model failed to run: {type(error).__name__}") from error


def load(model: str, *, wait: bool = False) -> Transformer:
    """Give the process's one copy of a model.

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
            except Exception as error:
                raise ModelUnavailable(f"The model in {folder} cannot be loaded.") from error
    return _loaded[model, folder]
