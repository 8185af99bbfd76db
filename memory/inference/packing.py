"""Opens a model from weights that are already laid out for this processor.

The runtime otherwise makes that layout in each process's own memory. Kept in a file, it is
mapped: the web server and the worker share one copy, and a model loads in a fifth of the time.
"""

import hashlib
import logging
import platform
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

from memory.inference import integrity

logger = logging.getLogger(__name__)

GRAPH = "model.onnx"
SAVING = {
    "session.optimized_model_external_initializers_file_name": "model.weights",
    "session.optimized_model_external_initializers_min_size_in_bytes": "1024",
    "session.save_external_prepacked_constant_initializers": "1",
}


def open_session(folder: Path) -> Any:
    packed = pack(folder)
    try:
        return _session(packed / GRAPH, _options())
    except Exception:
        if packed == folder or not integrity.may_be_damaged(packed):
            raise
    return _session(pack(folder, is_damaged=integrity.may_be_damaged) / GRAPH, _options())


def packed_folder(folder: Path) -> Path:
    return folder / f"packed-{_machine()}"


def pack(folder: Path, *, is_damaged: Callable[[Path], bool] = integrity.is_damaged) -> Path:
    """The folder of the packed model, made once, and again if it is damaged.

    Where that fails, the model's own folder.
    """
    target = packed_folder(folder)
    if target.is_dir() and not is_damaged(target):
        return target
    try:
        with FileLock(f"{target}.lock"):
            if target.is_dir() and is_damaged(target):
                logger.warning("The packed model in %s is damaged, and is made again.", folder)
                shutil.rmtree(target)
            if not target.is_dir():
                _write(folder / GRAPH, target)
    except Exception as error:  # A read-only cache, or a graph that the runtime cannot save.
        logger.info("The model in %s is not packed: %s", folder, type(error).__name__)
        return folder
    return target


def _write(graph: Path, target: Path) -> None:
    # One name, so that what an interrupted attempt left is written over.
    draft = target.with_suffix(".new")
    draft.mkdir(exist_ok=True)
    try:
        options = _options()
        options.optimized_model_filepath = str(draft / GRAPH)
        for name, value in SAVING.items():
            options.add_session_config_entry(name, value)
        _session(graph, options)
        # Only a copy that loads is kept.
        _session(draft / GRAPH, _options())
        integrity.seal(draft)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@cache
def _machine() -> str:
    """The layout depends on the runtime's version and the processor's instructions."""
    features = [metadata.version("onnxruntime"), platform.machine()]
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        features.append(next((x for x in lines if x.startswith(("flags", "Features"))), ""))
    return hashlib.sha256(" ".join(features).encode()).hexdigest()[:12]


def _options() -> Any:
    # Imported here so that a process that runs no model does not carry the runtime.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    # An arena never returns what the longest input once took, and here it gains no speed.
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    # Processors without VNNI would otherwise overflow on full-range int8 weights.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return options


def _session(graph: Path, options: Any) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
