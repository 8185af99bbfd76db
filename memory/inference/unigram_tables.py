"""A unigram vocabulary as arrays on disk, which every process maps and none copies.

They are built by a child process, since parsing tokenizer.json takes over 100 MB.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from memory.inference import integrity

FOLDER = "pieces"
ARRAYS = ("pieces", "ids", "scores", "rows")
DEBERTA_MARKERS = ("[CLS]", "[SEP]", "[UNK]")
ROBERTA_MARKERS = ("<s>", "</s>", "<unk>")
# The models with XLM-R's vocabulary pad it to one of these sizes.
XLM_R_SIZES = (250_002, 250_037)


class Tables(NamedTuple):
    # Sorted, without the special tokens. Each has its id and its score in the same row.
    pieces: np.ndarray
    ids: np.ndarray
    scores: np.ndarray
    # By id. -1 for a special token.
    rows: np.ndarray
    # The ids of the first token, the separator and the unknown token.
    special: list[int]
    is_roberta: bool
    # A tokenizer.json that only normalises: its vocabulary is the unknown token and `letters`.
    letter_tokenizer: str
    letters: str
    # Equal for equal vocabularies.
    digest: str


def are_for(config: dict[str, Any]) -> bool:
    return config.get("model_type") == "deberta-v2" or config.get("vocab_size") in XLM_R_SIZES


def prepare(model: Path) -> None:
    """Build a model's tables if it needs any, so that no request has to. `load` reports faults."""
    with suppress(OSError, ValueError):
        if are_for(json.loads((model / "config.json").read_bytes())):
            load(model)


def load(model: Path) -> Tables:
    """They are built first if they are missing or damaged. Raises OSError and ValueError."""
    target = model / FOLDER
    if _is_intact(target):
        return _read(target)
    try:
        with FileLock(f"{target}.lock"):
            if not _is_intact(target):
                shutil.rmtree(target, ignore_errors=True)
                _build(model, target)
        return _read(target)
    except OSError:  # A read-only cache. A mapped file outlives its name.
        with tempfile.TemporaryDirectory() as work:
            _build(model, Path(work, FOLDER))
            return _read(Path(work, FOLDER))


def _is_intact(folder: Path) -> bool:
    return not integrity.may_be_damaged(folder)


def _build(model: Path, target: Path) -> None:
    target.mkdir()
    files = [(model / "tokenizer.json").absolute(), target.absolute()]
    command: list[str | Path] = [sys.executable, "-m", __name__, *files]
    root = Path(__file__).parents[2]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    if result.returncode:
        raise ValueError((result.stderr.strip() or "reading it was stopped").splitlines()[-1])
    # Last, so that half-written tables count as damaged.
    integrity.write_checksums(target)


def _read(folder: Path) -> Tables:
    fields = json.loads((folder / "tables.json").read_bytes())
    for name in ARRAYS:
        fields[name] = np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
    return Tables(**fields)


def _write(file: Path, folder: Path) -> None:
    spec = json.loads(file.read_bytes())
    special = {token["content"]: token["id"] for token in spec["added_tokens"]}
    is_roberta = set(ROBERTA_MARKERS) <= set(special)
    markers = ROBERTA_MARKERS if is_roberta else DEBERTA_MARKERS
    if spec["model"].get("type") != "Unigram" or set(markers) - set(special):
        raise ValueError("tokenizer.json is neither DeBERTa-v3's nor XLM-R's")
    vocabulary = spec["model"]["vocab"]
    pieces = np.array([piece for piece, _ in vocabulary])
    order = np.argsort(pieces).astype(np.int32)
    ids = order[~np.isin(order, list(special.values()))]
    rows = np.full(len(pieces), -1, dtype=np.int32)
    rows[ids] = np.arange(len(ids))
    scores = np.array([score for _, score in vocabulary])[ids]
    for name, array in zip(ARRAYS, (pieces[ids], ids, scores, rows), strict=True):
        np.save(folder / f"{name}.npy", array)

    letters = [piece for piece, _ in vocabulary if len(piece) == 1]
    # The library cannot run its normaliser alone, so it is given a vocabulary of letters.
    by_letter = [[markers[-1], 0.0], *([letter, -1.0] for letter in letters)]
    spec["model"] |= {"vocab": by_letter, "unk_id": 0}
    spec.update(added_tokens=[], post_processor=None, truncation=None, padding=None)
    fields = {
        "special": [special[marker] for marker in markers],
        "is_roberta": is_roberta,
        "letter_tokenizer": json.dumps(spec),
        "letters": "".join(letters),
    }
    whole = json.dumps([vocabulary, spec["normalizer"], fields["special"]])
    fields["digest"] = hashlib.sha256(whole.encode()).hexdigest()
    (folder / "tables.json").write_text(json.dumps(fields))


if __name__ == "__main__":
    _write(*map(Path, sys.argv[1:3]))
