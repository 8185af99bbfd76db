"""Fetch a pretrained model from huggingface.co or a folder, and cache it ready to run.

A model is named `owner/name`, `owner/name@revision`, or by the path of a folder.
"""

import functools
import hashlib
import json
import logging
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from memory.inference import integrity, vocabulary
from memory.inference.config import model_cache, setting

logger = logging.getLogger(__name__)

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
E5 = "intfloat/e5-small-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
TAGGER_BASE = "cross-encoder/nli-deberta-v3-xsmall"
GRANITE = "ibm-granite/granite-4.0-350m"
TAGGER_WEIGHTS = Path(__file__).parents[1] / "capture" / "quick" / "weights.safetensors"
FINDER_WEIGHTS = Path(__file__).with_name("judging") / "finder.safetensors"
RERANKER_WEIGHTS = Path(__file__).with_name("reranker.safetensors")
MESSAGE_WEIGHTS = Path(__file__).with_name("messages.safetensors")
ANSWER_WEIGHTS = Path(__file__).with_name("answer_scorer.safetensors")
# `PREFIX:MODEL` means MODEL with an adapter merged in. Each prefix has its weights and converter.
ADAPTERS = {
    "tagger:": (TAGGER_WEIGHTS, "memory.inference.convert_tagger"),
    "finder:": (FINDER_WEIGHTS, "memory.inference.convert"),
    "answers:": (ANSWER_WEIGHTS, "memory.inference.convert"),
    "chats:": (RERANKER_WEIGHTS, "memory.inference.convert"),
    "messages:": (MESSAGE_WEIGHTS, "memory.inference.convert"),
}
PINNED_REVISIONS = {
    MINILM: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    E5: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    RERANKER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    NLI: "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    TAGGER_BASE: "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    GRANITE: "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
}
# Increase this when the converter's output changes, so that cached graphs are rebuilt.
FORMAT = 2
ONNX_FILES = ("model.onnx", "onnx/model_quantized.onnx", "onnx/model.onnx")
RETRY_SECONDS = 300

_next_attempt: dict[str, float] = {}
_attempts_lock = threading.Lock()


class ModelUnavailable(Exception):
    """A model is not downloaded, cannot be loaded, or did not answer. Callers fall back."""


def tagger() -> str:
    return "tagger:" + setting("TEAMLORE_TAGGER_MODEL", TAGGER_BASE)


def judge() -> str:
    return setting("TEAMLORE_NLI_MODEL", NLI)


def multilingual() -> str:
    return setting("TEAMLORE_MULTILINGUAL_MODEL", MULTILINGUAL)


def vocabulary_model() -> str:
    """Only this model's `vocab.json` is downloaded: see `vocabulary`."""
    return setting("TEAMLORE_VOCABULARY_MODEL", GRANITE)


def _split_prefix(model: str) -> tuple[str, str]:
    prefix = next(filter(model.startswith, ADAPTERS), "")
    return prefix, model.removeprefix(prefix)


@functools.cache
def _adapter_digest(prefix: str) -> str:
    return hashlib.sha256(ADAPTERS[prefix][0].read_bytes()).hexdigest()


def fingerprint(model: str) -> str:
    """Identifies the exact weights. It changes with the revision, or with a folder's files."""
    prefix, base = _split_prefix(model)
    if prefix:
        return f"{fingerprint(base)}+{_adapter_digest(prefix)}"
    folder = _as_path(model)
    if not folder.is_dir():
        name, revision = _name_and_revision(model)
        return f"{name}@{revision}"
    digest = hashlib.sha256()
    for file in (folder / name for name in ("model.safetensors", *ONNX_FILES)):
        if file.is_file():
            # Hash the size and a sample, not times or paths, so copies on other machines match.
            size = file.stat().st_size
            with file.open("rb") as weights:
                weights.seek(size // 2)
                digest.update(str(size).encode() + weights.read(65536))
    return f"folder@{digest.hexdigest()}"


def cached_folder(model: str) -> Path:
    return _folder_in(model_cache(), model, fingerprint(model))


@functools.cache
def _folder_in(cache: Path, model: str, weights: str) -> Path:
    digest = hashlib.sha256(f"{FORMAT}:{weights}".encode()).hexdigest()
    return cache / f"{Path(model).name.partition('@')[0]}-{digest[:12]}"


@functools.cache
def _as_path(model: str) -> Path:
    return Path(model).expanduser()


def is_ready(model: str) -> bool:
    folder = cached_folder(model)
    return folder.is_dir() and not integrity.is_damaged(folder)


def prepare(model: str, *, is_damaged: Callable[[Path], bool] = integrity.is_damaged) -> Path:
    """Download and convert a model unless it is cached and intact. Safe across processes."""
    target = cached_folder(model)
    if target.is_dir() and not is_damaged(target):
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as work:
            if not target.is_dir() or is_damaged(target):
                staged = Path(work) / "model"
                staged.mkdir()
                prefix, base = _split_prefix(model)
                if model == vocabulary_model():
                    vocabulary.convert(_file_source(model)("vocab.json"), staged)
                else:
                    _stage(_file_source(base), staged, prefix)
                integrity.write_checksums(staged)
                if target.is_dir():
                    logger.warning("The model %s was damaged, and has been rebuilt.", model)
                    target.rename(Path(work) / "damaged")
                staged.rename(target)
    except (OSError, ValueError) as error:
        raise ModelUnavailable(f"The model {model} is unavailable: {error}") from error
    return target


def prepare_in_background(model: str) -> None:
    """Download or repair a model in a thread, at most once every RETRY_SECONDS."""
    with _attempts_lock:
        if time.monotonic() < _next_attempt.get(model, 0):
            return
        _next_attempt[model] = time.monotonic() + RETRY_SECONDS

    def attempt() -> None:
        try:
            prepare(model, is_damaged=integrity.may_be_damaged)
        except ModelUnavailable as error:
            logger.warning("%s", error)

    threading.Thread(target=attempt, name="model-download", daemon=True).start()


def _name_and_revision(model: str) -> tuple[str, str]:
    name, _, revision = model.partition("@")
    return name, revision or PINNED_REVISIONS.get(name, "main")


def _file_source(model: str) -> Callable[[str], Path]:
    """A function that returns the path of one of the model's files, or raises FileNotFoundError."""
    folder = _as_path(model)
    if folder.is_dir():
        return lambda file: (folder / file).resolve(strict=True)
    if folder.is_absolute() or model.startswith("."):
        raise FileNotFoundError("there is no such folder")

    def download(file: str) -> Path:
        # Imported here because most processes never download, and it is slow and large.
        import httpx2
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        name, revision = _name_and_revision(model)
        try:
            return Path(hf_hub_download(name, file, revision=revision))
        except EntryNotFoundError as error:
            raise FileNotFoundError(f"{file} could not be downloaded") from error
        except (httpx2.HTTPError, httpx2.InvalidURL, RuntimeError) as error:
            # The hub's Xet client reports a broken transfer as a RuntimeError.
            raise OSError(f"the download of {file} failed: {error}") from error

    return download


def _first_found(source: Callable[[str], Path], *files: str) -> Path | None:
    for file in files:
        try:
            return source(file)
        except FileNotFoundError:
            continue
    return None


def _stage(source: Callable[[str], Path], staged: Path, prefix: str) -> None:
    config = json.loads(source("config.json").read_text(encoding="utf-8"))
    shutil.copyfile(source("tokenizer.json"), staged / "tokenizer.json")
    is_classifier = "Classification" in "".join(config.get("architectures") or [])
    if not is_classifier and (pooling := _first_found(source, "1_Pooling/config.json")):
        config["pooling"] = json.loads(pooling.read_text(encoding="utf-8"))
    (staged / "config.json").write_text(json.dumps(config), encoding="utf-8")

    problem = "it has neither model.safetensors nor model.onnx"
    if weights := _first_found(source, "model.safetensors"):
        converter = Path(__file__).with_name("convert.py")
        files = [
            each.absolute() for each in (staged / "config.json", weights, staged / "model.onnx")
        ]
        command: list[str | Path] = [sys.executable, "-P", converter, *files]
        if config.get("model_type") == "deberta-v2":
            command = [sys.executable, "-m", "memory.inference.convert_deberta", *files]
        if prefix:
            trained, module = ADAPTERS[prefix]
            command = [sys.executable, "-m", module, *files, trained]
        package_root = Path(__file__).parents[2]
        result = subprocess.run(
            command, cwd=package_root, capture_output=True, text=True, check=False
        )
        if result.returncode == 0:
            return
        problem = (result.stderr.strip() or "its conversion was stopped").splitlines()[-1]
    graph = None if prefix else _first_found(source, *ONNX_FILES)
    if graph is None:
        raise ValueError(problem)
    shutil.copyfile(graph, staged / "model.onnx")
